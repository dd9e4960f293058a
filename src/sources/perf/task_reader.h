/* Counts events for a target. The operations are those of struct source; each channel's detail is its event.
 */
#pragma once

#include "core/source.h"

void *perf_task_open(struct channel *const *channels, size_t count, const struct target *target,
                     struct pool *pool);
bool perf_task_read(void *reader, uint64_t ticks, struct reading *readings);
void perf_task_close(void *reader);
