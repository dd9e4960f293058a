/* Dealing events out into sets that fit, keeping those of a formula in one set where that is possible. */
#pragma once

#include "base/pool.h"

#include <stdint.h>

struct perf_packing {
    size_t count;
    const uint64_t *ties; /* items that share a bit belong together; lower bits have the first say */
    bool (*fit)(void *context, const size_t *items, size_t count);
    void *context;
};

/* Returns each item's set, and in `sets` their number; NULL if memory runs out. One item always fits. */
size_t *perf_pack(const struct perf_packing *packing, size_t *sets, struct pool *pool);
