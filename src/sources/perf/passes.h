/* Dealing hardware counters out to passes of a command, so that within a pass none has to take turns. */
#pragma once

#include "core/source.h"

#define PERF_NO_SET SIZE_MAX

struct perf_sets {
    size_t *of; /* indexed like the channels; PERF_NO_SET for what takes none of a core's counters */
    size_t count;
    bool room_for_regions; /* there is at most one set, and it fits twice */
};

/* Disables the counters that do not open. Returns 0, or an error from fail(). */
int perf_sets_plan(struct perf_sets *sets, const struct channel_set *channels, const struct target *target,
                   struct pool *pool);

/* Makes the channels that take a core's counter, and have no modifier, count user mode only. Returns as
 * above. */
int perf_prefer_user_mode(const struct channel_set *channels, struct pool *pool);
