#include "analysis/paired.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* How a sequence spends its doubt. The rest is kept back for noise that is not quite independent. */
#define RANK_SHARE 0.72  /* the least that lets 8 pairs bound a median at 95% */
#define EARLY_SHARE 0.12 /* for the looks before that */

static double ratio_of(double a, double b)
{
    if (a > 0)
        return fmax(b, 0) / a;
    return b > 0 ? INFINITY : 1;
}

static struct interval unbounded(double value)
{
    return (struct interval){value, 0, INFINITY};
}

static bool has_logarithms(const double *sorted, size_t count)
{
    return count >= 2 && sorted[0] > 0 && isfinite(sorted[count - 1]);
}

struct log_mean {
    double value, variance; /* of the mean, not of the values */
};

static struct log_mean log_mean_of(const double *values, size_t count)
{
    double mean = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        double x = log(values[i]), step = x - mean;
        mean += step / (i + 1);
        squares += step * (x - mean);
    }
    return (struct log_mean){mean, squares / (count - 1) / count};
}

/* `value` is a median and `centre` the logarithm of a mean, so the bounds are stretched to hold the value. */
static struct interval around_logarithm(double value, double centre, double reach)
{
    if (reach == 0)
        return (struct interval){value, value, value};
    return (struct interval){value, fmin(value, exp(centre - reach)), fmax(value, exp(centre + reach))};
}

/* For too few ratios to go by ranks: takes their logarithms to be normal. */
static struct interval by_student(const double *sorted, size_t count, double confidence)
{
    double median = sorted_quantile(sorted, count, 0.5);
    if (!has_logarithms(sorted, count))
        return unbounded(median);
    struct log_mean mean = log_mean_of(sorted, count);
    return around_logarithm(median, mean.value, student_t(confidence, count - 1) * sqrt(mean.variance));
}

/* Robbins's test. Were a value the true median, each ratio would fall below it by the toss of a coin, and
 * 1 / ((count + 1) * coin_chance) would be the fortune of a fair bet that starts at 1. The chance that such a
 * fortune ever reaches 1 / doubt is at most `doubt` (Ville's inequality). */
static bool too_few_below(size_t count, size_t below, double doubt)
{
    return (count + 1) * coin_chance(count, below) <= doubt;
}

static struct interval by_ranks_at_any_time(const double *sorted, size_t count, double doubt)
{
    size_t refuted = 0, possible = count / 2;
    while (possible - refuted > 1) {
        size_t middle = (refuted + possible) / 2;
        if (too_few_below(count, middle, doubt))
            refuted = middle;
        else
            possible = middle;
    }
    return (struct interval){sorted_quantile(sorted, count, 0.5), sorted[refuted],
                             sorted[count - 1 - refuted]};
}

struct interval ratio_sequence_interval(const struct ratio_sequence *sequence, double confidence)
{
    double doubt = 1 - confidence, rank_doubt = RANK_SHARE * doubt;
    if (sequence->count < SEQUENCE_MIN_PAIRS || !(doubt > 0))
        return unbounded(sorted_quantile(sequence->sorted, sequence->count, 0.5));
    size_t early_looks = 0;
    while (!too_few_below(SEQUENCE_MIN_PAIRS + early_looks, 0, rank_doubt))
        early_looks++;
    if (sequence->count < SEQUENCE_MIN_PAIRS + early_looks)
        return by_student(sequence->sorted, sequence->count,
                          split_confidence(1 - EARLY_SHARE * doubt, early_looks));
    return by_ranks_at_any_time(sequence->sorted, sequence->count, rank_doubt);
}

int ratio_sequence_add(struct ratio_sequence *sequence, double a, double b)
{
    if (isnan(a) || isnan(b))
        return 0;
    if (sequence->count == sequence->capacity) {
        size_t capacity = sequence->capacity ? 2 * sequence->capacity : 64;
        double *grown = realloc(sequence->sorted, capacity * sizeof *grown);
        if (!grown)
            return -ENOMEM;
        sequence->sorted = grown;
        sequence->capacity = capacity;
    }
    double ratio = ratio_of(a, b);
    size_t place = 0, end = sequence->count;
    while (place < end) {
        size_t middle = (place + end) / 2;
        if (sequence->sorted[middle] <= ratio)
            place = middle + 1;
        else
            end = middle;
    }
    memmove(&sequence->sorted[place + 1], &sequence->sorted[place], (sequence->count - place) * sizeof ratio);
    sequence->sorted[place] = ratio;
    sequence->count++;
    return 0;
}

void ratio_sequence_free(struct ratio_sequence *sequence)
{
    free(sequence->sorted);
    *sequence = (struct ratio_sequence){0};
}

/* The ratios b[i] / a[i], or without `a` the values of b. */
static int sort_all(const double *a, const double *b, size_t count, struct ratio_sequence *all)
{
    *all = (struct ratio_sequence){.sorted = calloc(count + 1, sizeof *all->sorted), .capacity = count};
    if (!all->sorted)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        if (!isnan(b[i]) && !(a && isnan(a[i])))
            all->sorted[all->count++] = ratio_of(a ? a[i] : 1, b[i]);
    sort_values(all->sorted, all->count);
    return 0;
}

int sequential_ratio(const double *a, const double *b, size_t count, double confidence,
                     struct interval *ratio)
{
    struct ratio_sequence all;
    if (sort_all(a, b, count, &all) < 0)
        return -ENOMEM;
    *ratio = ratio_sequence_interval(&all, confidence);
    ratio_sequence_free(&all);
    return 0;
}

int paired_ratio(const double *a, const double *b, size_t count, double confidence, struct interval *ratio)
{
    struct ratio_sequence all;
    if (sort_all(a, b, count, &all) < 0)
        return -ENOMEM;
    *ratio = sorted_median(all.sorted, all.count, confidence);
    if (ratio->low < 0)
        *ratio = by_student(all.sorted, all.count, confidence);
    ratio_sequence_free(&all);
    return 0;
}

struct interval ratio_of_intervals(struct interval a, struct interval b)
{
    if (isnan(a.value) || isnan(b.value))
        return unbounded(NAN);
    double value = ratio_of(a.value, b.value);
    if (!(a.low > 0 && b.low > 0))
        return (struct interval){value, fmin(value, ratio_of(a.high, b.low)),
                                 fmax(value, ratio_of(a.low, b.high))};
    return (struct interval){value, value / exp(hypot(log(b.value / b.low), log(a.high / a.value))),
                             value * exp(hypot(log(b.high / b.value), log(a.value / a.low)))};
}

/* Welch's interval for the difference of mean logarithms. */
static struct interval by_welch(const struct ratio_sequence *a, const struct ratio_sequence *b, double value,
                                double confidence)
{
    struct log_mean x = log_mean_of(a->sorted, a->count), y = log_mean_of(b->sorted, b->count);
    double variance = x.variance + y.variance;
    if (variance == 0)
        return around_logarithm(value, 0, 0);
    double degrees = variance * variance /
                     (x.variance * x.variance / (a->count - 1) + y.variance * y.variance / (b->count - 1));
    return around_logarithm(value, y.value - x.value, student_t(confidence, degrees) * sqrt(variance));
}

int unpaired_ratio(const double *a, size_t a_count, const double *b, size_t b_count, double confidence,
                   struct interval *ratio)
{
    struct ratio_sequence x = {0}, y = {0};
    int status = sort_all(NULL, a, a_count, &x) < 0 ? -ENOMEM : sort_all(NULL, b, b_count, &y);
    if (status == 0) {
        struct interval first = sorted_median(x.sorted, x.count, confidence);
        struct interval second = sorted_median(y.sorted, y.count, confidence);
        *ratio = ratio_of_intervals(first, second);
        if (first.low < 0 || second.low < 0) {
            bool can_take_logarithms = has_logarithms(x.sorted, x.count) && has_logarithms(y.sorted, y.count);
            *ratio =
                can_take_logarithms ? by_welch(&x, &y, ratio->value, confidence) : unbounded(ratio->value);
        }
    }
    ratio_sequence_free(&x);
    ratio_sequence_free(&y);
    return status;
}
