/* The values of each command in each round, and what they amount to. */
#pragma once

#include "analysis/paired.h"
#include "analysis/values.h"
#include "compare/plan.h"

/* Begin with a zeroed struct. */
struct samples {
    struct comparison *comparison; /* has a row for each channel */
    struct pool pool;
    struct sample_series *series; /* by row, then by command */
    size_t judged_row;
    struct ratio_sequence judged[MOST_SUBJECTS]; /* to the first command; for one alone, its values */
};

/* These return 0, or an error from fail(). */
int samples_open(struct samples *samples, struct comparison *comparison, const struct channel_set *channels);
/* Counts only once its round has ended. */
int samples_put(struct samples *samples, size_t command, const struct erg_values *values);
int samples_end_round(struct samples *samples);
/* Of the judged channel, so far. */
struct interval samples_ratio(const struct samples *samples, size_t command);
/* Whether the verdict so far is inconclusive. One command alone needs none. */
bool samples_lack_verdict(const struct samples *samples);
bool samples_are_clear(const struct samples *samples);
/* Fills in the comparison's cells. */
int samples_summarise(struct samples *samples);
void samples_free(struct samples *samples);
