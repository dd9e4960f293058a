#include "core/source.h"

/* In order of preference: where two offer a channel of the same name, the first that can read it wins. */
// clang-format off
#define SOURCES(X) \
    X(wall_clock) \
    X(rusage) \
    X(metrics) /* before perf, so that a table's name does not load libpfm4 */ \
    X(perf) \
    X(perf_shared) \
    X(powercap) \
    X(perf_power) \
    /* CPU states, frequency and I/O */ \
    X(cpu_busy) \
    X(perf_cstate) \
    X(perf_frequency) \
    X(cpuidle) \
    X(task_io) \
    X(run_queue) \
    X(diskstats) \
    \
    /* GPUs through their makers' libraries */ \
    X(nvml) \
    X(nvml_gpm) \
    X(amd_gpu) \
    \
    /* hwmon and its like */ \
    X(cpu_temperature) \
    X(hwmon) \
    X(hwmon_slow) \
    X(rails) \
    X(drm) \
    \
    /* last resorts */ \
    X(msr_cstate) \
    X(msr_frequency) \
    X(cpufreq) \
    X(msr_rapl) \
    X(cray) \
    X(cray_accelerators) \
    /* made of other channels */ \
    X(share) \
    X(estimate) \
    /* for names that nothing else knows */ \
    X(libpfm)
// clang-format on

#define DECLARE(name) extern const struct source source_##name;
#define ADDRESS(name) &source_##name,

SOURCES(DECLARE)

const struct source *const source_registry[] = {SOURCES(ADDRESS) NULL};
