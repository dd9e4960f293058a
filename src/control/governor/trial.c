#include "control/governor/trial.h"

struct measured_call trial_begin_call(struct trial *trial, const struct tuner_options *options)
{
    struct measured_call call = {.round = trial->round};
    if (trial->tuner || tuner_open(&trial->tuner, options) == 0)
        call.setting = tuner_next(trial->tuner);
    trial->calls++;
    return call;
}

void trial_add_call(struct trial *trial, const struct measured_call *call, double batch_seconds)
{
    /* Calls that other threads made beside the last batch would count the same moments again. */
    if (!trial->tuner || call->round != trial->round || !(call->joules >= 0))
        return;
    struct measured_call *batch = &trial->batch;
    batch->seconds += call->seconds;
    batch->joules += call->joules;
    batch->work += call->work;
    trial->batch_calls++;
    if (batch->seconds < batch_seconds || batch->joules <= 0)
        return;
    double units = batch->work > 0 ? batch->work : (double)trial->batch_calls;
    tuner_observe(trial->tuner, call->setting, batch->seconds / units, batch->joules / units);
    *batch = (struct measured_call){0};
    trial->batch_calls = 0;
    trial->round++;
}

void trial_reset(struct trial *trial)
{
    if (trial->tuner)
        tuner_close(trial->tuner);
    *trial = (struct trial){.round = trial->round + 1};
}

bool setting_is_default(struct tuner_setting setting)
{
    for (int i = 0; i < TUNER_AXES; i++)
        if (setting.step[i])
            return false;
    return true;
}
