/* One region's calls, gathered into batches that the sensor can resolve, for its tuner. */
#pragma once

#include "analysis/tuner.h"

struct measured_call {
    struct tuner_setting setting;
    uint64_t round; /* the trial's, when the call began */
    double seconds, joules;
    double work; /* 0 if none was declared */
};

/* A zeroed struct has not begun. */
struct trial {
    struct tuner *tuner;
    uint64_t round, calls, overruled;
    uint64_t batch_calls;
    struct measured_call batch;
};

/* Begins a call, at the setting that is to be tried. Without memory for a tuner that is the default. */
struct measured_call trial_begin_call(struct trial *trial, const struct tuner_options *options);
/* Takes a call that had its setting. `batch_seconds` is how long the sensor needs. */
void trial_add_call(struct trial *trial, const struct measured_call *call, double batch_seconds);
void trial_reset(struct trial *trial);

bool setting_is_default(struct tuner_setting setting);
