/* What the gaps in a spinning thread's readings of the clock tell. Times are in seconds. */
#pragma once

#include <stddef.h>

struct gap {
    double start, length;
};

struct gap_trace {
    double duration;        /* from time 0 */
    const struct gap *gaps; /* in order, and apart */
    size_t count;
    double tick_period; /* the kernel's; NaN if it is not known */
    /* Moments just after a tick, by the kernel's coarse clock. Some may be late by any amount. */
    const double *tick_sightings;
    size_t sighting_count;
};

/* Bins end at 1, 3, 10, 30 microseconds and so on. The last has no end. */
enum { GAP_BINS = 14 };

struct gap_bin {
    double from, to;
    size_t count;
    double time;
};

struct gap_totals {
    double time, longest;
    struct gap_bin bins[GAP_BINS];
};

struct gap_totals gaps_total(const struct gap_trace *trace);

struct gap_ticks {
    const char *reason; /* why ticks cannot be told from other gaps, or NULL */
    double cost;        /* the median */
};

/* Goes by the phase as well as the period, since a hypervisor's ticks recur just as steadily. */
struct gap_ticks gaps_find_ticks(const struct gap_trace *trace);

struct gap_delay {
    const char *reason; /* why there are no figures, or NULL */
    double median, p95; /* as fractions of the work */
};

/* How much longer pieces of work that need `work` seconds would have taken, run back to back. */
struct gap_delay gaps_delay(const struct gap_trace *trace, double work);
