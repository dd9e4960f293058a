/* The events of uncore PMUs and their like, which count for a piece of hardware whoever uses it. */
#include "sources/perf/listing.h"
#include "sources/perf/shared_reader.h"

#include <errno.h>

static int resolve(struct catalog *catalog, const char *name)
{
    struct perf_event event;
    int result = perf_event_parse(&event, name, &catalog->set.pool);
    if (result < 0 || !perf_event_is_shared(&event))
        return result < 0 ? result : -ENOENT;
    struct channel channel = perf_shared_channel(&event, NULL, name, &catalog->set.pool);
    catalog_add(catalog, &channel);
    return 0;
}

static void add_probed(struct catalog *catalog, const char *name, const struct perf_event *event)
{
    struct channel channel = perf_shared_channel(event, NULL, name, &catalog->set.pool);
    perf_shared_probe(&channel, &catalog->set.pool);
    catalog_add(catalog, &channel);
}

static void discover(struct catalog *catalog)
{
    perf_list_sysfs_events(catalog, true, add_probed);
}

const struct source source_perf_shared = {
    .name = "perf-shared",
    .discover = discover,
    .resolve = resolve,
    .open = perf_shared_open,
    .read = perf_shared_read,
    .close = perf_shared_close,
};
