/* From a record to what goes on the roofline: the command and its regions, each with its work and threads. */
#pragma once

#include "analysis/roofline.h"
#include "report/summary.h"

struct point {
    const char *record; /* NULL for a command that has just run */
    struct names path;  /* empty for the whole command */
    const char *source; /* "counters" or "declared"; NULL where there is neither */
    enum erg_status status;
    const char *reason; /* why the status is not `measured`, or NULL */
    struct workload workload;
    struct placement placement;
};

struct points {
    struct point *items;
    size_t count;
};

/* What the user knows better than a record does. */
struct point_options {
    int threads;         /* or 0 */
    double single_share; /* or NaN */
};

/* Adds the points of a finished summary, not yet placed. They live in `pool`. `cpus` is the machine's, or 0.
 */
void points_add(struct points *points, const struct summary *summary, const char *record, int cpus,
                struct point_options options, struct pool *pool);

/* Keeps the worse status, with its reason. */
void point_lower_status(struct point *point, enum erg_status status, const char *reason);
