/* One of the kernel's software counters, for other sources that need it. */
#pragma once

#include "core/source.h"

struct perf_reader;

/*
 * `config` is a PERF_COUNT_SW_*. NULL if the kernel refuses. With `needs_kernel` it does not fall back to
 * counting user mode only. The reader comes from `pool`.
 */
struct perf_reader *perf_software_open(uint64_t config, bool needs_kernel, const struct target *target,
                                       struct pool *pool);
bool perf_software_read(struct perf_reader *reader, uint64_t *count);
/* Accepts NULL. */
void perf_software_close(struct perf_reader *reader);
