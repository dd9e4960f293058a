/* The governor's own readings, taken when it asks and by no thread of theirs. */
#pragma once

#include "core/meter.h"

/* Start with a zeroed struct, which must not move. */
struct gauge {
    struct meter meter;
    bool is_open;
    double period;       /* seconds between updates of its slowest sensor */
    double amount, lost; /* at the last reading: its channels added, and the seconds that they missed */
};

/* These return 0, or an error from fail() with the sensor's cause and fix. */
int gauge_open_energy(struct gauge *gauge, bool with_gpus);
int gauge_open_instructions(struct gauge *gauge, const struct target *command);
int gauge_open_gpu_use(struct gauge *gauge);

/* The growth since the last reading; NaN if a sensor missed some of it. */
double gauge_advance(struct gauge *gauge);
/* The GPUs that have been running kernels since the last reading. */
struct cpu_list gauge_busy_gpus(struct gauge *gauge);
void gauge_close(struct gauge *gauge);
