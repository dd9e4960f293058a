/* Core cycles without a PMU: the time of chains of instructions whose latency is known. */
#pragma once

#include <stdint.h>

/* The monotonic clock between fences, as erg_now() but with no rounding. */
uint64_t fenced_ns(void);

/* The quickest timings so far; 0 before the first. Start from all zeros. */
struct core_clock {
    struct chain_times {
        uint64_t long_ns, short_ns;
    } adds, checksums;
};

/*
 * Times the chains once more, for 100,000 cycles. Interruptions only lengthen a timing, so interleave this
 * with the work and divide minimum by minimum.
 */
void core_clock_sample(struct core_clock *clock);
void core_clock_merge(struct core_clock *clock, const struct core_clock *other);
/* NaN before the first sample, where the clock is too coarse, and on architectures with no chain. */
double core_clock_hertz(const struct core_clock *clock);
