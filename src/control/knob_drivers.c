#include "control/knob.h"

#include <stddef.h>
#include <string.h>

/* One line a driver: X(name) stands for `const struct knob_driver knob_driver_name`. */
// clang-format off
#define DRIVERS(X) \
    /* CPUs */ \
    X(cpu_frequency) \
    X(cpu_scaling) \
    X(cpu_turbo) \
    X(cpu_idle) \
    X(cpu_hotplug) \
    X(cpu_msr) \
    X(uncore_frequency) \
    X(uncore_ratio) \
    X(power_limit) \
    \
    /* GPUs */ \
    X(gpu) \
    \
    /* memory */ \
    X(memory) \
    \
    /* the command's cgroup */ \
    X(cgroup) X(cgroup_controller) \
    \
    /* end */
// clang-format on

#define DECLARE(name) extern const struct knob_driver knob_driver_##name;
#define ADDRESS(name) &knob_driver_##name,

DRIVERS(DECLARE)

static const struct knob_driver *const drivers[] = {DRIVERS(ADDRESS) NULL};

const struct knob_driver *knob_driver_named(const char *name)
{
    for (const struct knob_driver *const *driver = drivers; *driver; driver++)
        if (strcmp((*driver)->name, name) == 0)
            return *driver;
    return NULL;
}
