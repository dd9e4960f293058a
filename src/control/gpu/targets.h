/* The GPUs that a setting names, numbered as their channels are. */
#pragma once

#include "control/gpu/maker.h"

struct gpu_target {
    int number;
    const struct gpu_maker *maker;
    const char *id;
};

struct gpu_targets {
    struct gpu_target *items;
    size_t count;
};

/* At least one, or an error. Hidden GPUs are left out, and refused if the part names them. */
int gpu_targets_find(struct gpu_targets *targets, const struct part *part, struct pool *pool);
