/* The kernel's PMUs, as sysfs describes them. */
#pragma once

#include "os/sysfs.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

enum perf_pmu_kind {
    PMU_CORE,   /* the CPU's own counters */
    PMU_TASK,   /* any other that can follow a task: software, tracepoint, msr */
    PMU_SHARED, /* counts for a piece of hardware, whoever uses it: uncore, power, cstate */
};

struct perf_pmu {
    const char *name;
    uint32_t type;
    enum perf_pmu_kind kind;
    const struct cpu_list *cpus; /* shared: one for each instance; a hybrid's core: that kind; else NULL */
};

struct perf_pmus {
    const struct perf_pmu **items;
    size_t count;
};

/* Results come from `pool`, and are NULL or empty where there is no such PMU or memory runs out. */
const struct perf_pmu *perf_pmu_find(const char *name, struct pool *pool);
/* The PMU of that name, or else its numbered boxes: uncore_imc, or just imc, gives uncore_imc_0 to _N. */
struct perf_pmus perf_pmus_named(const char *name, struct pool *pool);
/* One for each kind of core. */
struct perf_pmus perf_pmus_core(struct pool *pool);

/* A box's name without its number; any other name as it is. */
const char *perf_pmu_family(const char *name, struct pool *pool);

static inline bool perf_pmu_is_hybrid(const struct perf_pmu *pmu)
{
    return pmu->kind == PMU_CORE && pmu->cpus;
}
