/* How far the ratio of two saved results can be trusted. docs/compare.md gives the reasons. */
#pragma once

#include "analysis/statistics.h"
#include "compare/saved_read.h"

/* With this many runs on both sides their spread takes the place of most of the allowance. */
enum { RUNS_FOR_SPREAD = 3 };

/* The available values of one channel on one side. */
struct saved_sample {
    double *sorted;
    size_t count;
    double below, above; /* how far the runs' own intervals reach from their values, at most */
    bool cut_short;      /* they come from runs that failed or are incomplete, for want of others */
};

/* The share by which one run may differ from the next. */
double saved_allowance(const char *channel);

/* Returns 0 or -ENOMEM. */
int saved_ratio(const struct saved_item *item, const struct saved_channel *channel,
                const struct saved_sample *a, const struct saved_sample *b, double confidence,
                struct interval *ratio);
