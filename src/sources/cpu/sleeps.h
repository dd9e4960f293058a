/*
 * cpuidle adds a sleep to its state's time only when the CPU wakes, which can be seconds later. The idle time
 * in /proc/stat is always up to date, so this moves each sleep back into the intervals in which it happened.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* /proc/stat rounds idle and iowait to 10 ms each, so smaller differences say nothing. */
enum { SLEEP_RESOLUTION_NS = 20000000 };

/* One CPU's. Times are nanoseconds. */
struct sleeps {
    int64_t unplaced; /* idle time that no state has been given; negative if they have had too much */
    size_t deepest;   /* the state that a sleep under way is taken to be in */
    bool seen;        /* `deepest` has been seen to grow, and is not just a first guess */
};

/* Until a state is seen to grow, the one with the most time since boot stands for long sleeps. */
void sleeps_start(struct sleeps *sleeps, const int64_t *since_boot, size_t states);
/* Corrects the `growth` of each state over an interval. `idle` is negative if it is not known. */
void sleeps_settle(struct sleeps *sleeps, int64_t *growth, size_t states, int64_t elapsed, int64_t idle);
