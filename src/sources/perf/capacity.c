#include "sources/perf/capacity.h"

#include "base/error.h"
#include "sources/perf/fit.h"
#include "sources/perf/probe.h"

#include <errno.h>

/* Fills a group with copies of one event until it no longer runs. */
static int copies_that_fit(const char *name, struct pool *pool)
{
    struct perf_event event;
    int result = perf_event_parse(&event, name, pool);
    if (result < 0)
        return result;
    struct channel channel = perf_event_channel(&event, name, pool);
    struct perf_member *kinds = pool_alloc(pool, (event.count + 1) * sizeof(*kinds));
    if (pool->failed)
        return fail_no_memory();
    size_t count = 0;
    if (channel_is_available(&channel))
        count = perf_probe(&channel, &(struct target){.kind = TARGET_CALLER},
                           &(struct perf_places){&PERF_SELF, 1}, kinds, pool);
    if (!count)
        return fail(ENODEV, "%s%s%s", channel.reason, channel.fix ? "; fix: " : "",
                    channel.fix ? channel.fix : "");
    size_t fewest = PERF_GROUP_MAX;
    for (size_t kind = 0; kind < count; kind++) {
        struct perf_member copies[PERF_GROUP_MAX];
        size_t fit = 0;
        for (; fit < fewest; fit++) {
            copies[fit] = kinds[kind];
            if (!perf_runs(copies, fit + 1, NULL, PERF_SELF))
                break;
        }
        fewest = fit;
    }
    return fewest ? (int)fewest : fail(EBUSY, "other programs hold all the hardware counters");
}

int perf_count_free_counters(void)
{
    struct pool pool = {0};
    /* Intel has a fixed counter for instructions, which would add one. No CPU has one for missed branches. */
    int result = copies_that_fit("branch-misses:u", &pool);
    if (result == -ENODEV)
        result = copies_that_fit("instructions:u", &pool);
    pool_free(&pool);
    return result;
}
