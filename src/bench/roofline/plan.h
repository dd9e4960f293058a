/* Which CPUs a measurement of the roofs runs on, and how much each reads to stay within each level. */
#pragma once

#include "analysis/roofline.h"
#include "base/pool.h"

/* Working sets are whole pieces, or less than one. */
enum { PIECE_BYTES = 1 << 20 };

struct thread_plan {
    int cpu;
    size_t bytes[LEVELS]; /* 0 where the level is not measured */
};

struct roofline_plan {
    struct thread_plan *threads;
    int count;
    const char *missing[LEVELS]; /* why a level is not measured, or NULL */
};

/* How many threads this process can keep running at once, by its affinity and its cgroup's quota. */
int roofline_most_threads(void);

/* Returns 0, or an error from fail(). The result lives in `pool`. */
int roofline_plan(struct roofline_plan *plan, int threads, struct pool *pool);
