/* From batches to results, and from results to text. */
#pragma once

#include "base/text.h"
#include "bench/loop.h"

struct bench_result {
    struct erg_bench_result public;
    const struct erg_benchmark *benchmark; /* only while running */
    struct erg_bench_value *values;
    size_t value_count;
};

struct erg_bench_results {
    struct pool pool;
    struct bench_result *items;
    size_t count;
};

void results_add(struct erg_bench_results *results, const struct erg_bench *bench);
/* Fits lines through the results of one benchmark, if it has several sizes. */
void results_add_line(struct erg_bench_results *results, const struct erg_benchmark *benchmark);
