/* Runs the kernels on pinned threads, in short batches that take turns, and keeps the best of each. */
#pragma once

#include "analysis/roofline.h"
#include "base/pool.h"
#include "bench/roofline/kernels.h"

struct measurement {
    struct roofs roofs;
    const char *cpus; /* such as 0-3 */
    const char *host;
    double time; /* seconds since 1970 */
    bool busy;   /* other work got in the way, so the roofs may be too low */
    struct {
        const char *name;
        double flops[PRECISIONS];
    } kernels[MOST_KERNEL_SETS];
    size_t kernel_count;
    struct {
        const char *kernel, *missing; /* one is NULL: the fastest kernel, or why there is no figure */
        double bytes;                 /* of all threads together */
    } levels[LEVELS];
};

/* `done` goes from 0 to 1. */
typedef void progress_visitor(int threads, double done);

/* Takes about `seconds`. Returns 0, or an error from fail(). The result's strings live in `pool`. */
int roofline_measure(struct measurement *measurement, int threads, double seconds, progress_visitor *progress,
                     struct pool *pool);
