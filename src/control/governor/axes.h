/* What the governor may turn: for each control, steps from its present value down. */
#pragma once

#include "analysis/tuner.h"
#include "control/governor/arbiter.h"

enum { AXIS_STEPS = 8 };

struct axis {
    unsigned count;
    struct wish steps[AXIS_STEPS];    /* the first is empty */
    const char *settings[AXIS_STEPS]; /* such as max-frequency=1.2GHz: that of the fastest domain */
};

struct axes {
    struct axis items[TUNER_AXES];
    unsigned count;
    double switch_cost; /* seconds */
};

/*
 * Core and uncore frequency where these CPUs lie, or everywhere for NULL; or these GPUs' power limit. Each
 * takes a step down and back, which measures its cost. Returns 0, or an error from fail() if there is no
 * axis.
 */
int axes_of_cpus(struct axes *axes, struct arbiter *arbiter, const struct cpu_list *cpus);
int axes_of_gpus(struct axes *axes, struct arbiter *arbiter, const struct cpu_list *gpus);
/* Whether some GPU has a power limit. It holds none, since they may be other jobs'. */
bool axes_exist_for_gpus(void);

/* Appends a wish for each axis, and returns how many. */
size_t axes_wishes(const struct axes *axes, struct tuner_setting setting, const struct wish **wishes);
/* Nothing for the default. */
void axes_describe(const struct axes *axes, struct tuner_setting setting, struct text *out);
