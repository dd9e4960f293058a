/* perf events that follow a thread, a process, a command or chosen CPUs. */
#include "sources/perf/generic.h"
#include "sources/perf/listing.h"
#include "sources/perf/probe.h"
#include "sources/perf/task_reader.h"

#include <errno.h>
#include <string.h>

static const struct channel ipc = {.name = "ipc",
                                   .unit = "ratio",
                                   .about = "instructions per cycle",
                                   .formula = "{instructions} / {cycles}",
                                   .kind = CHANNEL_FORMULA};

static int resolve(struct catalog *catalog, const char *name)
{
    /* getrusage gives these without privilege. perf's own first two are `faults` and `cs`. */
    if (strcmp(name, "page-faults") == 0 || strcmp(name, "context-switches") == 0 ||
        strcmp(name, "major-faults") == 0)
        return -ENOENT;
    if (strcmp(name, ipc.name) == 0) {
        catalog_add(catalog, &ipc);
        return 0;
    }
    struct perf_event event;
    int result = perf_event_parse(&event, name, &catalog->set.pool);
    if (result < 0 || perf_event_is_shared(&event))
        return result < 0 ? result : -ENOENT;
    struct channel channel = perf_event_channel(&event, name, &catalog->set.pool);
    catalog_add(catalog, &channel);
    return 0;
}

static void add_probed(struct catalog *catalog, const char *name, const struct perf_event *event)
{
    struct pool *pool = &catalog->set.pool;
    struct channel channel = perf_event_channel(event, name, pool);
    struct perf_member *members = pool_alloc(pool, event->count * sizeof(*members));
    if (members && channel_is_available(&channel))
        perf_probe(&channel, &(struct target){.kind = TARGET_CALLER}, &(struct perf_places){&PERF_SELF, 1},
                   members, pool);
    /* Most cache events exist on no CPU, and would bury the rest. */
    bool is_cache_event = event->count && event->codes->type == PERF_TYPE_HW_CACHE;
    if (channel_is_available(&channel) || !is_cache_event)
        catalog_add(catalog, &channel);
}

static void add_ipc(struct catalog *catalog)
{
    struct channel channel = ipc;
    char name[CHANNEL_NAME_MAX];
    for (const char *cursor = NULL; channel_next_input(&ipc, &cursor, name);) {
        const struct channel *input = channel_set_find(&catalog->set, name);
        if (input && !channel_is_available(input))
            channel_disable(&channel, input->reason, input->fix);
    }
    catalog_add(catalog, &channel);
}

static void discover(struct catalog *catalog)
{
    struct perf_generic generic;
    for (size_t i = 0; perf_generic_at(i, &generic, &catalog->set.pool); i++) {
        struct perf_event event;
        if (perf_event_parse(&event, generic.name, &catalog->set.pool) == 0)
            add_probed(catalog, generic.name, &event);
    }
    add_ipc(catalog);
    perf_list_sysfs_events(catalog, false, add_probed);
}

const struct source source_perf = {
    .name = "perf",
    .discover = discover,
    .resolve = resolve,
    .open = perf_task_open,
    .read = perf_task_read,
    .close = perf_task_close,
};
