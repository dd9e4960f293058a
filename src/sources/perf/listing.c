#include "sources/perf/listing.h"

#include "sources/perf/terms.h"

#include <string.h>

void perf_list_sysfs_events(struct catalog *catalog, bool shared,
                            void (*add)(struct catalog *, const char *name, const struct perf_event *))
{
    struct pool scratch = {0};
    struct names pmus;
    sys_list(&scratch, &pmus, PMU_FOLDER);
    const char *previous = "";
    for (size_t p = 0; p < pmus.count; p++) {
        const struct perf_pmu *pmu = perf_pmu_find(pmus.items[p], &scratch);
        if (!pmu || (pmu->kind == PMU_SHARED) != shared)
            continue;
        const char *family = shared ? perf_pmu_family(pmu->name, &scratch) : pmu->name;
        if (strcmp(family, previous) == 0)
            continue;
        previous = family;
        struct names events;
        sys_list(&scratch, &events, PMU_FOLDER "/%s/events", pmu->name);
        for (size_t e = 0; e < events.count; e++) {
            const char *name = pool_printf(&scratch, "%s/%s/", family, events.items[e]);
            struct perf_event event;
            /* Left out: .scale and .unit files, and events that need a field from the user. */
            if (perf_is_word(events.items[e]) && perf_event_parse(&event, name, &catalog->set.pool) == 0)
                add(catalog, name, &event);
        }
    }
    pool_free(&scratch);
}
