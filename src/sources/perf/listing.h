/* The events that PMUs name in sysfs. */
#pragma once

#include "core/catalog.h"
#include "sources/perf/event.h"

/* Calls `add` with each, as pmu/event/, of either the shared PMUs or the others. Boxes come once, as a
 * family. */
void perf_list_sysfs_events(struct catalog *catalog, bool shared,
                            void (*add)(struct catalog *, const char *name, const struct perf_event *));
