/* The parts of launch_plan. Each does nothing unless its settings were given. */
#pragma once

#include "control/launch/launch.h"

void launch_set_variable(struct launch_plan *plan, const char *name, const char *value);
/* A whole number from `least` to `most`. */
int launch_whole_number(const struct launch_plan *plan, enum launch_setting setting, double least,
                        double most, double *number);

/* affinity, threads and numa-policy */
int launch_plan_placement(struct launch_plan *plan, struct change_list *changes);
/* allocator and lock-memory */
int launch_plan_preloads(struct launch_plan *plan, const char *program, struct change_list *changes);
/* cpu-limit, memory-limit and process-limit */
int launch_plan_limits(struct launch_plan *plan, struct change_list *changes);
