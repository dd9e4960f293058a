#include "analysis/tuner.h"

#include "base/error.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#define TRIES 3

struct tuner {
    struct tuner_options options;
    unsigned count, next, best;
    uint64_t iterations;
    double total_seconds, total_joules;
    struct {
        double n, seconds, joules;
    } at[TUNER_MAX_STEPS * TUNER_MAX_STEPS];
};

int tuner_open(struct tuner **tuner, const struct tuner_options *options)
{
    if (options->steps[0] > TUNER_MAX_STEPS || options->steps[1] > TUNER_MAX_STEPS)
        return fail(EINVAL, "the tuner takes at most %d steps an axis", TUNER_MAX_STEPS);
    struct tuner *t = *tuner = calloc(1, sizeof *t);
    if (!t)
        return fail_no_memory();
    t->options = *options;
    for (int axis = 0; axis < TUNER_AXES; axis++)
        t->options.steps[axis] += !options->steps[axis];
    t->count = t->options.steps[0] * t->options.steps[1];
    return 0;
}

void tuner_close(struct tuner *tuner)
{
    free(tuner);
}

static struct tuner_setting setting_of(const struct tuner *t, unsigned i)
{
    return (struct tuner_setting){{i / t->options.steps[1], i % t->options.steps[1]}};
}

struct tuner_setting tuner_next(const struct tuner *t)
{
    return setting_of(t, t->next < t->count ? t->next : t->best);
}

bool tuner_observe(struct tuner *t, struct tuner_setting setting, double seconds, double joules)
{
    if (setting.step[0] >= t->options.steps[0] || setting.step[1] >= t->options.steps[1] ||
        !(seconds > 0 && joules > 0 && isfinite(seconds + joules)))
        return false;
    unsigned i = setting.step[0] * t->options.steps[1] + setting.step[1];
    t->iterations++;
    t->total_seconds += seconds;
    t->total_joules += joules;
    t->at[i].n++;
    t->at[i].seconds += (seconds - t->at[i].seconds) / t->at[i].n;
    t->at[i].joules += (joules - t->at[i].joules) / t->at[i].n;
    if (i != t->next || t->at[i].n < TRIES)
        return true;
    if (t->at[i].seconds <= t->at[0].seconds * (1 + t->options.max_slowdown) &&
        t->at[i].joules < 0.99 * t->at[t->best].joules)
        t->best = i;
    t->next++;
    return true;
}

static struct tuner_effect effect_of(const struct tuner *t, double seconds, double joules)
{
    return (struct tuner_effect){{1 - joules / t->at[0].joules, -INFINITY, INFINITY},
                                 {seconds / t->at[0].seconds - 1, -INFINITY, INFINITY}};
}

struct tuner_result tuner_result(const struct tuner *t)
{
    double n = (double)t->iterations;
    return (struct tuner_result){.settled = t->next == t->count,
                                 .choice = setting_of(t, t->best),
                                 .chosen = effect_of(t, t->at[t->best].seconds, t->at[t->best].joules),
                                 .run = effect_of(t, t->total_seconds / n, t->total_joules / n),
                                 .iterations = t->iterations,
                                 .iterations_at_choice = (uint64_t)t->at[t->best].n};
}
