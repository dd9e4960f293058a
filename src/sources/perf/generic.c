#include "sources/perf/generic.h"

#include "sources/perf/terms.h"

#include <string.h>

#define HARDWARE(id, text) .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_##id, .about = (text)
#define SOFTWARE(id, text) .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_##id, .about = (text)

static const struct perf_generic fixed[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES, "core clock cycles"), .arm_event = "cpu_cycles"},
    {"instructions", HARDWARE(INSTRUCTIONS, "instructions retired"), .arm_event = "inst_retired"},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS, "branches retired"),
     .arm_event = "br_retired"},
    {"branch-misses", HARDWARE(BRANCH_MISSES, "mispredicted branches"), .arm_event = "br_mis_pred"},
    {"cache-references", HARDWARE(CACHE_REFERENCES, "accesses to a cache that depends on the CPU"),
     .arm_event = "l1d_cache"},
    {"cache-misses", HARDWARE(CACHE_MISSES, "misses among cache-references"),
     .arm_event = "l1d_cache_refill"},
    {"bus-cycles", HARDWARE(BUS_CYCLES, "bus clock cycles"), .arm_event = "bus_cycles"},
    {"ref-cycles", HARDWARE(REF_CPU_CYCLES, "cycles at the nominal frequency")},
    {"stalled-cycles-frontend", "idle-cycles-frontend",
     HARDWARE(STALLED_CYCLES_FRONTEND, "cycles stalled in the front end"), .arm_event = "stall_frontend"},
    {"stalled-cycles-backend", "idle-cycles-backend",
     HARDWARE(STALLED_CYCLES_BACKEND, "cycles stalled in the back end"), .arm_event = "stall_backend"},
    {"task-clock", SOFTWARE(TASK_CLOCK, "time on a CPU, by the task's clock"), .nature = PERF_CLOCK},
    {"cpu-clock", SOFTWARE(CPU_CLOCK, "time on a CPU, by the CPU's clock"), .nature = PERF_CLOCK},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS, "moves to another CPU"),
     .nature = PERF_KERNEL_ONLY},
    {"minor-faults", SOFTWARE(PAGE_FAULTS_MIN, "page faults served from memory")},
    {"major-faults", SOFTWARE(PAGE_FAULTS_MAJ, "page faults that waited for storage")},
    {"faults", "page-faults", SOFTWARE(PAGE_FAULTS, "page faults, as perf counts them")},
    {"cs", "context-switches", SOFTWARE(CONTEXT_SWITCHES, "context switches, as perf counts them"),
     .nature = PERF_KERNEL_ONLY},
    {"cgroup-switches", SOFTWARE(CGROUP_SWITCHES, "switches to a task of another cgroup"),
     .nature = PERF_KERNEL_ONLY},
    {"alignment-faults", SOFTWARE(ALIGNMENT_FAULTS, "unaligned accesses that the kernel repaired")},
    {"emulation-faults", SOFTWARE(EMULATION_FAULTS, "instructions that the kernel emulated")},
};

/* Both in the order of the kernel's numbers. */
static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"};
static const char *const accesses[][2] = {
    {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};
enum { EVENTS_OF_A_CACHE = 2 * COUNT_OF(accesses), CACHE_EVENTS = COUNT_OF(caches) * EVENTS_OF_A_CACHE };

static struct perf_generic cache_event(size_t index, const char **cache, const char **access)
{
    size_t which = index / EVENTS_OF_A_CACHE;
    size_t operation = index % EVENTS_OF_A_CACHE / 2;
    size_t miss = index % 2;
    *cache = caches[which];
    *access = accesses[operation][miss];
    return (struct perf_generic){.type = PERF_TYPE_HW_CACHE,
                                 .config = which | operation << 8 | miss << 16,
                                 .about = "one of the kernel's generic cache events"};
}

bool perf_generic_at(size_t index, struct perf_generic *generic, struct pool *pool)
{
    if (index < COUNT_OF(fixed)) {
        *generic = fixed[index];
        return true;
    }
    if (index - COUNT_OF(fixed) >= CACHE_EVENTS)
        return false;
    const char *cache;
    const char *access;
    *generic = cache_event(index - COUNT_OF(fixed), &cache, &access);
    generic->name = pool_printf(pool, "%s-%s", cache, access);
    return true;
}

bool perf_generic_find(const char *name, struct perf_generic *generic)
{
    for (size_t i = 0; i < COUNT_OF(fixed); i++) {
        *generic = fixed[i];
        if (strcmp(name, generic->name) == 0 || (generic->alias && strcmp(name, generic->alias) == 0))
            return true;
    }
    for (size_t i = 0; i < CACHE_EVENTS; i++) {
        const char *cache;
        const char *access;
        *generic = cache_event(i, &cache, &access);
        size_t length = strlen(cache);
        if (starts_with(name, cache) && name[length] == '-' && strcmp(name + length + 1, access) == 0)
            return true;
    }
    return false;
}

void perf_generic_encode(const struct perf_generic *generic, struct perf_code *code)
{
    bool hybrid = perf_pmu_is_hybrid(code->pmu);
    /* Before Linux 6.6, Arm's driver takes no generic event that names its PMU. */
    if (hybrid && generic->arm_event && perf_pmu_has_event(code->pmu->name, generic->arm_event) &&
        perf_terms_apply_event(code, generic->arm_event) == 0)
        return;
    code->type = generic->type;
    code->config[0] = generic->config | (hybrid ? (uint64_t)code->pmu->type << 32 : 0);
}
