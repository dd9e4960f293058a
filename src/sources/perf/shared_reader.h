/* Counts events for whole pieces of hardware. Any source whose channels come from here can use the reader. */
#pragma once

#include "core/source.h"
#include "sources/perf/event.h"

/*
 * A counter that adds up the event on `cpus`, or with NULL on every CPU that its PMUs list. The caller may
 * change all but its detail.
 */
struct channel perf_shared_channel(const struct perf_event *event, const struct cpu_list *cpus,
                                   const char *name, struct pool *pool);
/* Disables the channel unless the kernel opens its first counter. */
void perf_shared_probe(struct channel *channel, struct pool *pool);

/* The operations of struct source. */
void *perf_shared_open(struct channel *const *channels, size_t count, const struct target *target,
                       struct pool *pool);
bool perf_shared_read(void *reader, uint64_t ticks, struct reading *readings);
void perf_shared_close(void *reader);
