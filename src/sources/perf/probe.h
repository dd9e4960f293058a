/* Finding out how the kernel lets a target's event be counted, if at all. */
#pragma once

#include "sources/perf/event.h"
#include "sources/perf/group.h"

/*
 * Tries each code of the channel's event, and writes a member for each that opens, with the code's position
 * as its slot. Returns their number. With none it disables the channel; with fewer modes or kinds of core
 * than were asked for it adds a caveat.
 */
size_t perf_probe(struct channel *channel, const struct target *target, const struct perf_places *places,
                  struct perf_member *members, struct pool *pool);

static inline bool perf_pmu_counts_at(const struct perf_pmu *pmu, struct perf_place place)
{
    return place.cpu < 0 || !pmu->cpus || cpu_list_has(pmu->cpus, place.cpu);
}
