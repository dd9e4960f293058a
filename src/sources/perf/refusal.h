/* Why the kernel would not count an event, and what to do about it. */
#pragma once

#include "sources/perf/event.h"
#include "sources/perf/place.h"

/* Disables the channel. `error` is the negative errno of opening `attr` at `place`; `pmu` may be NULL. */
void perf_refuse(struct channel *channel, int error, const struct perf_pmu *pmu,
                 const struct perf_event_attr *attr, struct perf_place place, struct pool *pool);

/* For a PMU that sysfs does not show. */
const char *perf_why_no_pmu(const char *name, struct pool *pool);
