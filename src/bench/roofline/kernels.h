/*
 * The loops that find the roofs. They are assembly, so that no compiler or option changes the work that they
 * are credited with, and each leaves its registers in memory, so that a test can count that work.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MOST_KERNEL_SETS = 5, MOST_REGISTERS = 32, LOADS_PER_STREAM = 4, STREAMS = 4 };

struct registers {
    _Alignas(64) union {
        double doubles[8];
        float floats[16];
    } at[MOST_REGISTERS];
};

/* Registers 0 and 1 are operands. The others gain their product, gain the first or are multiplied by the
 * second. */
typedef void flop_kernel(struct registers *registers, uint64_t rounds);

/* A step loads LOADS_PER_STREAM vectors from each of STREAMS places that are `gap` bytes apart. */
struct load_sweep {
    const char *start; /* aligned to 64 bytes */
    size_t gap, stride, steps, passes;
};
typedef void load_kernel(const struct load_sweep *sweep, struct registers *last_step);

struct kernel_set {
    const char *name;
    size_t vector_bytes;   /* 8 for scalar */
    double flops_per_lane; /* in one round */
    flop_kernel *doubles, *floats;
    load_kernel *load; /* NULL where it would be the same as the next set's */
};

/* Those that this CPU runs, from scalar to the widest. None on an architecture that has no kernels. */
size_t kernel_sets_find(struct kernel_set sets[MOST_KERNEL_SETS]);

static inline double kernel_round_flops(const struct kernel_set *set, bool single)
{
    size_t lanes = set->vector_bytes == 8 ? 1 : set->vector_bytes / (single ? sizeof(float) : sizeof(double));
    return set->flops_per_lane * (double)lanes;
}

/* Reads `bytes`, a multiple of 1024, once a pass: front to back, or `split` into parts that advance together.
 */
static inline struct load_sweep kernel_sweep(const struct kernel_set *set, const char *start, size_t bytes,
                                             bool split, size_t passes)
{
    size_t run = LOADS_PER_STREAM * set->vector_bytes;
    return (struct load_sweep){start, split ? bytes / STREAMS : run, split ? run : run * STREAMS,
                               bytes / (run * STREAMS), passes};
}
