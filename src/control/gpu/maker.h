/* What the GPU controls need of each maker's driver. */
#pragma once

#include "control/control.h"

enum gpu_knob {
    GPU_KNOB_POWER_LIMIT,   /* mW */
    GPU_KNOB_MIN_FREQUENCY, /* MHz, like the next two */
    GPU_KNOB_MAX_FREQUENCY,
    GPU_KNOB_MEMORY_FREQUENCY,
    GPU_KNOB_FAN,         /* percent */
    GPU_KNOB_PERSISTENCE, /* 0 or 1 */
    GPU_KNOB_LEVEL,       /* a place in gpu_levels */
    GPU_KNOBS
};

/* The value of a clock or a fan that is left to the driver. */
enum { GPU_AUTO = -1 };

/* amdgpu's performance levels. Ends with NULL. */
extern const char *const gpu_levels[];
enum { GPU_LEVEL_MANUAL = 0 };

struct gpu_range {
    double least, most;
    double step;   /* 0 if every whole number will do */
    double *steps; /* rising, where they are uneven */
    size_t step_count;
    bool takes_auto;
};

/* An `id` names a GPU in any process. Errors come from fail(): ENOTSUP where a GPU lacks the knob. */
struct gpu_maker {
    const char *name;
    int (*read)(const char *id, enum gpu_knob knob, long *value);
    int (*write)(const char *id, enum gpu_knob knob, long value);
    int (*check)(const char *id, enum gpu_knob knob);
    int (*range)(const char *id, enum gpu_knob knob, struct gpu_range *range, struct pool *pool);
    bool clocks_need_manual_level;
};

extern const struct gpu_maker gpu_maker_nvidia, gpu_maker_amd;

static inline bool gpu_knob_is_clock(enum gpu_knob knob)
{
    return knob >= GPU_KNOB_MIN_FREQUENCY && knob <= GPU_KNOB_MEMORY_FREQUENCY;
}
