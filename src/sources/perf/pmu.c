#include "sources/perf/pmu.h"

#include <string.h>

static bool is_kind_of_core(const char *name)
{
    /* The name spares a look into each of a server's hundreds of PMUs. A kind that is offline lists no CPU.
     */
    char cpus[8];
    return (starts_with(name, "cpu_") || starts_with(name, "armv") || starts_with(name, "apple_")) &&
           sys_read_text(cpus, sizeof(cpus), PMU_FOLDER "/%s/cpus", name) > 0;
}

static struct names kinds_of_core(struct pool *pool)
{
    struct names names;
    sys_list(pool, &names, PMU_FOLDER);
    size_t kept = 0;
    for (size_t i = 0; i < names.count; i++)
        if (is_kind_of_core(names.items[i]))
            names.items[kept++] = names.items[i];
    names.count = kept;
    return names;
}

const struct perf_pmu *perf_pmu_find(const char *name, struct pool *pool)
{
    uint64_t type;
    if (sys_read_u64(&type, PMU_FOLDER "/%s/type", name) < 0 || type > UINT32_MAX)
        return NULL;
    struct perf_pmu pmu = {pool_string(pool, name), (uint32_t)type, PMU_TASK, NULL};
    struct cpu_list cpus;
    if (strcmp(name, "cpu") == 0) {
        pmu.kind = PMU_CORE;
    } else if (is_kind_of_core(name)) {
        pmu.kind = PMU_CORE;
        if (kinds_of_core(pool).count > 1 && sys_read_cpus(&cpus, PMU_FOLDER "/%s/cpus", name) == 0)
            pmu.cpus = pool_copy(pool, &cpus, sizeof(cpus));
    } else if (sys_read_cpus(&cpus, PMU_FOLDER "/%s/cpumask", name) == 0) {
        pmu.kind = PMU_SHARED;
        pmu.cpus = pool_copy(pool, &cpus, sizeof(cpus));
    }
    return pool->failed ? NULL : pool_copy(pool, &pmu, sizeof(pmu));
}

static void add_named(struct perf_pmus *pmus, const char *name, struct pool *pool)
{
    const struct perf_pmu *pmu = perf_pmu_find(name, pool);
    const struct perf_pmu **items =
        pmu ? pool_grow(pool, pmus->items, pmus->count, sizeof(struct perf_pmu *)) : NULL;
    if (items) {
        pmus->items = items;
        pmus->items[pmus->count++] = pmu;
    }
}

const char *perf_pmu_family(const char *name, struct pool *pool)
{
    const char *end = strrchr(name, '_');
    bool numbered = end && end[1] && !end[1 + strspn(end + 1, "0123456789")];
    return numbered ? pool_printf(pool, "%.*s", (int)(end - name), name) : name;
}

struct perf_pmus perf_pmus_named(const char *name, struct pool *pool)
{
    struct perf_pmus pmus = {0};
    add_named(&pmus, name, pool);
    if (pmus.count)
        return pmus;
    struct pool scratch = {0};
    struct names names;
    sys_list(&scratch, &names, PMU_FOLDER);
    const char *uncore_name = pool_printf(&scratch, "uncore_%s", name);
    for (size_t i = 0; i < names.count; i++) {
        const char *family = perf_pmu_family(names.items[i], &scratch);
        if (strcmp(family, name) == 0 || strcmp(family, uncore_name) == 0)
            add_named(&pmus, names.items[i], pool);
    }
    pool->failed |= scratch.failed;
    pool_free(&scratch);
    return pmus;
}

struct perf_pmus perf_pmus_core(struct pool *pool)
{
    struct perf_pmus pmus = {0};
    add_named(&pmus, "cpu", pool);
    struct names kinds = pmus.count ? (struct names){0} : kinds_of_core(pool);
    for (size_t i = 0; i < kinds.count; i++)
        add_named(&pmus, kinds.items[i], pool);
    return pmus;
}
