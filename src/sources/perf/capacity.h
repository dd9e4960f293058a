/* How many events the CPU's PMU can count at once. */
#pragma once

/* The general counters that are free for this thread, on the kind of core with fewest; or an error from
 * fail(). */
int perf_count_free_counters(void);
