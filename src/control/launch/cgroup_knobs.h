/* A command's cgroup as knobs, so that the journal sees to its removal. */
#pragma once

#include "control/knob.h"

#define CGROUP_PREFIX "ergmeter-"

enum { CGROUP_PERIOD = 100000 /* microseconds */ };

enum { LIMIT_CPU, LIMIT_MEMORY, LIMIT_PROCESSES, CGROUP_LIMITS };

extern const struct cgroup_limit {
    const char *controller, *file;
} cgroup_limits[CGROUP_LIMITS];

/* In CPUs, bytes or processes; infinite where there is none. */
double cgroup_limit_read(const char *folder, int limit);
void cgroup_value_format(const double limits[CGROUP_LIMITS], char value[KNOB_VALUE_MAX]);

/*
 * The address is PARENT/ergmeter-ID:ORIGIN. Processes that outlive the group go back to PARENT/ORIGIN. The
 * value is "absent", or from cgroup_value_format.
 */
extern const struct knob_driver knob_driver_cgroup;
/* The address is FOLDER/CONTROLLER, and the value says whether the folder's children have it: "on" or "off".
 */
extern const struct knob_driver knob_driver_cgroup_controller;
