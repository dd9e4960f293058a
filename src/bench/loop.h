/* One benchmark at one size, and what ERG_LOOP does between its batches. */
#pragma once

#include "bench/probe.h"
#include "core/work.h"

#include <ergmeter/bench.h>

/* The fewest values that give a median its 95% interval. */
enum { FEWEST_SAMPLES = 6 };

/* Doubling a size_t gives no more. */
enum { MOST_SIZES = 65 };

enum loop_state { LOOP_AHEAD, LOOP_EVICTED, LOOP_REHEARSING, LOOP_RUNNING, LOOP_OVER };

struct erg_bench {
    const struct erg_benchmark *benchmark;
    const char *name;
    size_t size;
    bool cold;
    struct erg_bench *baseline;

    struct probe *probe;
    double time;            /* seconds for all rounds together */
    unsigned round, rounds; /* the body is called once in each */

    struct pool pool;
    struct batch *batches;
    size_t batch_count, long_count;
    double work[WORK_KINDS];
    const char *error;

    enum loop_state state;
    struct batch current;
    uint64_t iterations; /* of a sample */
    double pace;         /* the latest sample's seconds an iteration */
    double round_start;
    size_t round_samples, round_clean;
};

/* Calls the body for one round. */
void bench_run_round(struct erg_bench *bench);
/* Whether a single iteration takes so long that few samples must do. */
bool bench_is_slow(const struct erg_bench *bench);
