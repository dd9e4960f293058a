#include "control/control.h"

/* In the order in which `get` shows them. */
// clang-format off
#define CONTROLS(X) \
    /* CPUs */ \
    X(turbo) \
    X(governor) \
    X(energy_preference) \
    X(min_frequency) \
    X(max_frequency) \
    X(frequency) \
    X(min_uncore_frequency) \
    X(max_uncore_frequency) \
    X(uncore_frequency) \
    X(power_limit) \
    X(short_power_limit) \
    X(dram_power_limit) \
    X(deepest_idle_state) \
    X(smt) \
    X(online) \
    X(msr) \
    \
    /* GPUs */ \
    X(gpu_min_frequency) \
    X(gpu_max_frequency) \
    X(gpu_frequency) \
    X(gpu_memory_frequency) \
    X(gpu_power_limit) \
    X(gpu_fan) \
    X(gpu_persistence) \
    \
    /* memory */ \
    X(transparent_huge_pages) \
    X(huge_pages) \
    X(swappiness) \
    X(drop_caches) \
    \
    /* the end */
// clang-format on

#define DECLARE(name) extern const struct control control_##name;
#define ADDRESS(name) &control_##name,

CONTROLS(DECLARE)

const struct control *const control_registry[] = {CONTROLS(ADDRESS) NULL};
