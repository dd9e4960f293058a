/* Splitting events into groups that really run. */
#pragma once

#include "sources/perf/group.h"

/* Moves the members that share the first one's PMU to the front, in order, and returns their number. */
size_t perf_gather(struct perf_member *members, size_t count);

/*
 * Whether members of one PMU can count together at `place`. `held` is an event that will keep a counter
 * beside them, or NULL.
 */
bool perf_runs(const struct perf_member *members, size_t count, const struct perf_member *held,
               struct perf_place place);

/* How many of the first members can; at least 1. */
size_t perf_fit(const struct perf_member *members, size_t count, const struct perf_member *held,
                struct perf_place place);
