/* One channel's values per iteration, from the batches that count for it. */
#pragma once

#include "bench/loop.h"

struct series {
    struct erg_value about; /* the worst status among the values, with its reason */
    double *values;
    unsigned *rounds;
    size_t count;
    double best; /* NaN to take the smallest value */
};

struct all_series {
    struct series *items; /* indexed like the probe's channels */
    uint64_t iterations;
    size_t samples, dropped;
    bool keeps_interrupted;
    bool includes_others; /* some samples hold time that went to other tasks */
    double left_out;      /* the share of the samples' time that went to other tasks, and was subtracted */
    double long_loss;     /* the share of the long batches' time that went to interruptions */
};

/* Check pool->failed afterwards. */
struct all_series series_gather(const struct erg_bench *bench, struct pool *pool);
