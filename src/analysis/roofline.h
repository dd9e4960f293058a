/* The cache-aware roofline: which of a machine's roofs holds down a piece of work. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum level { LEVEL_L1, LEVEL_L2, LEVEL_L3, LEVEL_DRAM, LEVELS };
enum precision { PRECISION_DOUBLE, PRECISION_SINGLE, PRECISIONS };
enum bound { BOUND_UNKNOWN, BOUND_COMPUTE, BOUND_MEMORY, BOUND_LATENCY, BOUND_WAITING };

extern const char *const level_names[LEVELS];
extern const char *const precision_names[PRECISIONS];

/* What some threads reach together. */
struct roofs {
    int threads;
    double peak[PRECISIONS], scalar_peak[PRECISIONS]; /* FLOP/s */
    double bandwidth[LEVELS];                         /* B/s; NaN where it is not known */
};

struct workload {
    double flops, bytes; /* NaN where it is not known */
    double single_share; /* of the FLOPs */
    double seconds;      /* from start to end, not summed over threads */
    double running;      /* the share of that time on a CPU; NaN where it is not known */
    double footprint;    /* the most memory that it can have touched; NaN where it is not known */
    int threads;
    bool partial; /* it may do more than `flops` and `bytes` tell */
};

struct placement {
    double intensity, flop_rate, byte_rate;
    enum bound bound;
    const char *roof; /* a level's name or "peak"; NULL if it could not be placed */
    double share;     /* of that roof */
    const char *note; /* what a reader should know, or NULL */
};

/* NULL for BOUND_UNKNOWN. */
const char *bound_name(enum bound bound);

/* Between the numbers of threads that were measured: what fewer reach each, but no more than more reach in
 * all. `measured` is in order of threads, and not empty. */
struct roofs roofs_for_threads(const struct roofs *measured, size_t count, int threads);
double roofs_peak(const double peak[PRECISIONS], double single_share);

/* `held` is how many bytes each level is known to hold for one thread, or NaN. */
struct placement roofline_place(const struct roofs *roofs, const double held[LEVELS],
                                const struct workload *workload);
