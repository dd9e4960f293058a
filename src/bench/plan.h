/* From benchmarks to what is run: each at each of its sizes, with the variants after their baseline. */
#pragma once

#include "bench/loop.h"

/* A zeroed struct is empty. */
struct bench_plan {
    struct pool pool;
    struct erg_benchmark *benchmarks;
    size_t benchmark_count;
    struct erg_bench **cases;
    size_t count;
};

/* These return 0, or an error from fail(). */
int bench_plan_add(struct bench_plan *plan, const struct erg_benchmark *benchmark);
/* Makes the cases that match any filter, and their baselines; without filters, all. */
int bench_plan_cases(struct bench_plan *plan, char *const *filters, size_t filter_count);
/* `progress` may be NULL. Otherwise as erg_bench_run. */
int bench_plan_run(const struct bench_plan *plan, const struct erg_bench_options *options, FILE *progress,
                   erg_bench_results **results);
