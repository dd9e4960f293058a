/* An event: what one of perf's names means on this machine. It is a perf channel's `detail`. */
#pragma once

#include "core/channel.h"
#include "os/perf_event.h"
#include "sources/perf/pmu.h"

enum { PERF_CONFIGS = 3 };

/* An event on one PMU. */
struct perf_code {
    const struct perf_pmu *pmu;
    uint32_t type;
    uint64_t config[PERF_CONFIGS];
};

enum perf_mode { PERF_USER = 1, PERF_KERNEL = 2 };

enum perf_nature {
    PERF_ANY_MODE,    /* happens in user mode and in the kernel */
    PERF_KERNEL_ONLY, /* would read a false 0 without the right to count the kernel */
    PERF_CLOCK,       /* counts both modes whatever is asked */
};

struct perf_event {
    struct perf_code *codes; /* one for each kind of core or box; their counts are added */
    size_t count;
    /* For an event of only some kinds of core: with each code, one that tells the time spent on that kind. */
    struct perf_code *witnesses;
    unsigned modes; /* of enum perf_mode; 0 for all that may be counted */
    enum perf_nature nature;
    double scale;
    const char *unit, *about;
    const char *missing; /* why this machine cannot count it, if that is known without trying */
};

/*
 * Returns 0, -ENOENT for a name that is not one of perf's, or another error from fail(). The event's parts
 * come from `pool`. It opens nothing.
 */
int perf_event_parse(struct perf_event *event, const char *name, struct pool *pool);

/* Returns NULL when memory runs out. */
struct perf_code *perf_event_add_code(struct perf_event *event, const struct perf_pmu *pmu,
                                      struct pool *pool);

/* A multiplexed counter that follows a thread, with a copy of the event as its detail. */
struct channel perf_event_channel(const struct perf_event *event, const char *name, struct pool *pool);

struct perf_event_attr perf_code_attr(const struct perf_code *code, unsigned modes);

static inline bool perf_event_is_shared(const struct perf_event *event)
{
    return event->count && event->codes->pmu->kind == PMU_SHARED;
}
