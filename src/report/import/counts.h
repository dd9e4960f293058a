/* A run of `perf stat` as channels and tallies. */
#pragma once

#include "report/import/runs.h"
#include "report/summary.h"

/* One of a run's counts. The first copy of an event that has a count gives its channel's value. */
struct imported_count {
    const char *name; /* of its channel */
    struct tally tally;
    double running;
    bool whole; /* it has a count, with no rows missing */
};

/* In the order of the file. A zeroed struct is empty. */
struct imported_counts {
    struct imported_count *items;
    size_t count;
};

/* Adds the run to the summary, whose pool `counts` then points into. */
void summary_add_stat_run(struct summary *summary, const struct stat_run *run, const char *subject,
                          struct imported_counts *counts);
