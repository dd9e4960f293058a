/* Random numbers that are the same on every machine. The state is any number. */
#pragma once

#include <math.h>
#include <stdint.h>

/* Strictly between 0 and 1, by SplitMix64. */
static inline double seeded_uniform(uint64_t *state)
{
    uint64_t word = *state += 0x9E3779B97F4A7C15U;
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9U;
    word = (word ^ (word >> 27)) * 0x94D049BB133111EBU;
    return ((double)((word ^ (word >> 31)) >> 12) + 0.5) / 0x1p52;
}

static inline double seeded_normal(uint64_t *state)
{
    double radius = sqrt(-2 * log(seeded_uniform(state)));
    return radius * cos(2 * M_PI * seeded_uniform(state));
}
