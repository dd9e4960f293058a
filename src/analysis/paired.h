/* The ratio B/A of two costs, with an interval. docs/statistics.md gives the methods and what they assume.
 *
 * Costs are not negative. 0/0 counts as 1 and x/0 as INFINITY, so a ratio or a bound may be infinite. Too few
 * values give the interval from 0 to INFINITY. Functions that return int give 0 or -ENOMEM. */
#pragma once

#include "analysis/statistics.h"

/* The median of b[i]/a[i], for a count that was fixed beforehand. Pairs with a NaN are left out. */
int paired_ratio(const double *a, const double *b, size_t count, double confidence, struct interval *ratio);

/* A sequence has no bounds before this many pairs. */
#define SEQUENCE_MIN_PAIRS 5

/* The same median, for pairs that come one by one. All the intervals that a sequence ever gives at one
 * confidence hold together, so look as often as you like and stop for any reason. Which of a pair runs first
 * must be balanced or random. Start it as {0}. */
struct ratio_sequence {
    double *sorted;
    size_t count, capacity;
};

/* A pair with a NaN is left out. */
int ratio_sequence_add(struct ratio_sequence *sequence, double a, double b);
/* Takes microseconds, however long the sequence. */
struct interval ratio_sequence_interval(const struct ratio_sequence *sequence, double confidence);
void ratio_sequence_free(struct ratio_sequence *sequence);

/* What a sequence of these pairs would give. It sorts them, so it is for a final result and not for every
 * round. */
int sequential_ratio(const double *a, const double *b, size_t count, double confidence,
                     struct interval *ratio);

/* For samples that were not taken in pairs, of counts fixed beforehand; two a side at least for bounds.
 * Whatever changed in the machine between the samples is taken for a difference. NaNs are left out. */
int unpaired_ratio(const double *a, size_t a_count, const double *b, size_t b_count, double confidence,
                   struct interval *ratio);

/* The ratio of two independent estimates, at about the confidence that both have. */
struct interval ratio_of_intervals(struct interval a, struct interval b);
