/*
 * A stopwatch in one word, so that another thread can read it while it runs. The lowest bit says that it
 * runs; the rest is the total in ticks, less the time of the start while it runs. One thread starts and stops
 * it.
 */
#pragma once

#include "base/util.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

static ALWAYS_INLINE void stopwatch_start(_Atomic int64_t *watch, uint64_t now)
{
    STORE(*watch, LOAD(*watch) + 1 - 2 * (int64_t)now);
}

static ALWAYS_INLINE void stopwatch_stop(_Atomic int64_t *watch, uint64_t now)
{
    STORE(*watch, LOAD(*watch) - 1 + 2 * (int64_t)now);
}

static ALWAYS_INLINE bool stopwatch_runs(int64_t watch)
{
    return watch & 1;
}

/* How far the total at `now` is past `counted`; 0 if it is not, as for a start later than `now`. */
static ALWAYS_INLINE uint64_t stopwatch_past(int64_t watch, uint64_t now, uint64_t counted)
{
    int64_t total = (watch >> 1) + (stopwatch_runs(watch) ? (int64_t)now : 0);
    return total > (int64_t)counted ? (uint64_t)total - counted : 0;
}
