/* Statistics of one sample. Values must not be NaN. docs/statistics.md gives the methods and what they
 * assume. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define DEFAULT_CONFIDENCE 0.95

/* An estimate and its interval. With too few values the bounds are as wide as can be; with none, `value` is
 * NaN. */
struct interval {
    double value, low, high;
};

/* The confidence that each of `count` intervals needs for all of them to hold together with `confidence`. */
double split_confidence(double confidence, size_t count);

void sort_values(double *values, size_t count);

/* Interpolates between neighbours: `share` 0 is the minimum, 0.5 the median, 1 the maximum. NaN for no
 * values. */
double sorted_quantile(const double *sorted, size_t count, double share);

/* The median, between two of the values, whatever their distribution. At 95% it takes 6 values to bound it.
 */
struct interval sorted_median(const double *sorted, size_t count, double confidence);

/* Whether the k-th smallest value is within the share `epsilon` of the smallest, which is sorted[0]. */
bool sorted_k_best_agree(const double *sorted, size_t count, size_t k, double epsilon);

double mean_of(const double *values, size_t count);

/* Of a sample, so NaN for fewer than two values. */
double standard_deviation_of(const double *values, size_t count);

/* How many standard errors either side of a mean give `confidence`, by Student's t. `degrees` need not be
 * whole. */
double student_t(double confidence, double degrees);

/* The chance of exactly so many heads from a fair coin. */
double coin_chance(size_t tosses, size_t heads);

#define LINE_MAX_POINTS 2000

struct fitted_line {
    struct interval slope; /* at 95% it takes 5 points to bound it */
    double intercept;
};

/* A line that up to 29% of wild points cannot carry away (Theil and Sen). Returns 0, -EINVAL without two
 * different x, -E2BIG beyond LINE_MAX_POINTS, or -ENOMEM. */
int fit_line(const double *x, const double *y, size_t count, double confidence, struct fitted_line *line);
