#include "sources/perf/fit.h"

#include "sources/perf/topdown.h"

#include <sched.h>
#include <string.h>

/* Any kind of core has counters for this many beside the watchdog's. */
enum { ALWAYS_FIT = 2 };

size_t perf_gather(struct perf_member *members, size_t count)
{
    size_t gathered = 1;
    for (size_t i = 1; i < count; i++) {
        if (members[i].pmu->type != members->pmu->type)
            continue;
        struct perf_member member = members[i];
        memmove(&members[gathered + 1], &members[gathered], (i - gathered) * sizeof(member));
        members[gathered++] = member;
    }
    return gathered;
}

/*
 * The kernel accepts a group that would fit an empty PMU, and never runs it if the NMI watchdog holds a
 * counter. A pinned trial tells at once: it goes before all that can be multiplexed, or fails to read.
 */
static bool try_pinned(struct perf_member *trial, size_t count, struct perf_place place)
{
    for (size_t i = 0; i < count; i++) {
        trial[i].attr.inherit = trial[i].attr.inherit_thread = trial[i].attr.enable_on_exec = 0;
        trial[i].attr.pinned = 1;
        trial[i].slot = 0;
    }
    struct pool pool = {0};
    struct perf_group group;
    struct reading reading;
    bool ran = perf_group_open(&group, trial, count, place, false, &pool) == 0 &&
               perf_group_read(&group, 0, &reading);
    perf_group_close(&group);
    pool_free(&pool);
    return ran;
}

bool perf_runs(const struct perf_member *members, size_t count, const struct perf_member *held,
               struct perf_place place)
{
    const struct perf_pmu *pmu = members->pmu;
    /* A leader and `held` may be added. */
    if (count + 2 > PERF_GROUP_MAX)
        return false;
    if (pmu->type == PERF_TYPE_SOFTWARE || pmu->type == PERF_TYPE_TRACEPOINT)
        return true;
    struct perf_member trial[PERF_GROUP_MAX];
    memcpy(trial, members, count * sizeof(*trial));
    if (!(count = perf_topdown_lead(trial, count)))
        return false;
    if (held)
        trial[count++] = *held;
    /* A trial on this thread is put on the counters only while the thread is on that kind of core. */
    struct cpu_list home = {0};
    bool visiting = perf_pmu_is_hybrid(pmu) && count > ALWAYS_FIT &&
                    sched_getaffinity(0, sizeof(home), (cpu_set_t *)&home) == 0 &&
                    sched_setaffinity(0, sizeof(*pmu->cpus), (const cpu_set_t *)pmu->cpus) == 0;
    bool ran = try_pinned(trial, count, place);
    if (visiting)
        sched_setaffinity(0, sizeof(home), (cpu_set_t *)&home);
    return ran;
}

size_t perf_fit(const struct perf_member *members, size_t count, const struct perf_member *held,
                struct perf_place place)
{
    if (count == 1 || perf_runs(members, count, held, place))
        return count;
    size_t fit = 1;
    while (fit + 1 < count && perf_runs(members, fit + 1, held, place))
        fit++;
    return fit;
}
