#include "compare/samples.h"

#include "base/error.h"
#include "compare/verdict.h"

#include <math.h>
#include <string.h>

/* An interval whose ends are this close needs no more runs. */
static const double NARROW = 0.02;
/* Without a limit, a difference is known well enough when its interval is this share of it. */
static const double WELL_KNOWN = 0.25;
/* Beyond this, the rounds that have a value may not be like the rest. */
static const double MOST_MISSING = 0.05;

struct sample_series {
    double *values; /* NaN where it was unavailable */
    size_t room;
    struct erg_value worst, missing; /* only their status, reason and fix */
};

static struct sample_series *series_at(const struct samples *samples, size_t row, size_t command)
{
    return &samples->series[row * samples->comparison->subject_count + command];
}

/* The intervals of one channel hold together, so more commands bring no more false alarms. */
static double confidence_of(const struct comparison *comparison)
{
    return split_confidence(DEFAULT_CONFIDENCE,
                            comparison->subject_count > 1 ? comparison->subject_count - 1 : 1);
}

int samples_open(struct samples *samples, struct comparison *comparison, const struct channel_set *channels)
{
    const struct channel *judged = channel_set_find(channels, comparison->judged_channel);
    if (!judged)
        return fail(EINVAL, "--judge takes one channel, such as cpu-time, not '%s'",
                    comparison->judged_channel);
    if (!channel_is_available(judged))
        return fail(ENODEV, "cannot judge by %s: %s%s%s", judged->name, judged->reason,
                    judged->fix ? "; fix: " : "", judged->fix ? judged->fix : "");
    samples->comparison = comparison;
    for (size_t i = 0; i < channels->count; i++) {
        const struct channel *channel = channels->items[i];
        if (channel == judged)
            samples->judged_row = comparison->row_count;
        if (channel == judged || !(channel->flags & CHANNEL_DETAIL))
            comparison_add_row(comparison, NULL, channel->name, channel->unit);
    }
    samples->series = pool_alloc(&samples->pool, comparison->row_count * comparison->subject_count *
                                                     sizeof(*samples->series));
    return !samples->series || comparison->pool.failed ? fail_no_memory() : 0;
}

static void keep_status(struct erg_value *kept, const struct erg_value *value, struct pool *pool)
{
    if (value->status > kept->status || (value->status == kept->status && value->reason && !kept->reason))
        *kept = (struct erg_value){.status = value->status,
                                   .reason = pool_string(pool, value->reason),
                                   .fix = pool_string(pool, value->fix)};
}

int samples_put(struct samples *samples, size_t command, const struct erg_values *values)
{
    static const struct erg_value absent = {
        .value = NAN, .status = ERG_UNAVAILABLE, .reason = "only regions have it"};
    struct comparison *comparison = samples->comparison;
    for (size_t row = 0; row < comparison->row_count; row++) {
        struct sample_series *series = series_at(samples, row, command);
        if (series->room == comparison->rounds)
            series->values = pool_grow(&samples->pool, series->values, series->room++, sizeof(double));
        if (!series->values)
            return fail_no_memory();
        const struct erg_value *value = erg_values_find(values, comparison->rows[row].channel);
        value = value ? value : &absent;
        series->values[comparison->rounds] = value->value;
        keep_status(value->status == ERG_UNAVAILABLE ? &series->missing : &series->worst, value,
                    &comparison->pool);
    }
    return 0;
}

int samples_end_round(struct samples *samples)
{
    size_t count = samples->comparison->subject_count;
    size_t round = samples->comparison->rounds++;
    double base = count > 1 ? series_at(samples, samples->judged_row, 0)->values[round] : 1;
    for (size_t i = count > 1; i < count; i++)
        if (ratio_sequence_add(&samples->judged[i], base,
                               series_at(samples, samples->judged_row, i)->values[round]) < 0)
            return fail_no_memory();
    return 0;
}

struct interval samples_ratio(const struct samples *samples, size_t command)
{
    return ratio_sequence_interval(&samples->judged[command], confidence_of(samples->comparison));
}

bool samples_lack_verdict(const struct samples *samples)
{
    bool is_open = false;
    for (size_t i = 1; i < samples->comparison->subject_count; i++) {
        struct interval ratio = samples_ratio(samples, i);
        enum verdict verdict = verdict_of(ratio.low, ratio.high, verdict_limit(samples->comparison));
        if (verdict == VERDICT_FAIL)
            return false;
        is_open |= verdict == VERDICT_INCONCLUSIVE;
    }
    return is_open;
}

static bool is_clear(const struct comparison *comparison, struct interval ratio)
{
    bool is_narrow = ratio.high <= ratio.low * (1 + NARROW);
    bool is_decided = verdict_of(ratio.low, ratio.high, verdict_limit(comparison)) != VERDICT_INCONCLUSIVE;
    if (comparison->subject_count == 1)
        return is_narrow;
    if (!isnan(comparison->fail_above))
        return is_decided;
    return is_decided && (is_narrow || log(ratio.high / ratio.low) <= WELL_KNOWN * fabs(log(ratio.value)));
}

bool samples_are_clear(const struct samples *samples)
{
    size_t count = samples->comparison->subject_count;
    for (size_t i = count > 1; i < count; i++)
        if (!is_clear(samples->comparison, samples_ratio(samples, i)))
            return false;
    return true;
}

static void describe(struct comparison_cell *cell, const struct sample_series *series, size_t rounds,
                     double *sorted)
{
    size_t count = 0;
    for (size_t i = 0; i < rounds; i++)
        if (!isnan(series->values[i]))
            sorted[count++] = series->values[i];
    bool is_known = count && (double)(rounds - count) <= MOST_MISSING * (double)rounds;
    const struct erg_value *state = is_known ? &series->worst : &series->missing;
    cell->reason = rounds ? state->reason : "no round was finished";
    cell->fix = state->fix;
    if (!is_known)
        return;
    sort_values(sorted, count);
    struct interval median = sorted_median(sorted, count, DEFAULT_CONFIDENCE);
    cell->status = state->status;
    cell->samples = count;
    cell->value = median.value;
    cell->low = isfinite(median.low) ? median.low : NAN;
    cell->high = isfinite(median.high) ? median.high : NAN;
    cell->mean = mean_of(sorted, count);
    cell->deviation = standard_deviation_of(sorted, count);
    cell->min = sorted[0];
    cell->max = sorted[count - 1];
}

int samples_summarise(struct samples *samples)
{
    const struct comparison *comparison = samples->comparison;
    size_t rounds = comparison->rounds;
    /* An interval that may be looked at any time is wider, and a count fixed beforehand does not need it. */
    int (*find_ratio)(const double *, const double *, size_t, double, struct interval *) =
        strcmp(comparison->stopped, "runs") == 0 && rounds < MOST_ROUNDS ? paired_ratio : sequential_ratio;
    double *sorted = pool_alloc(&samples->pool, (rounds + 1) * sizeof(double));
    if (!sorted)
        return fail_no_memory();
    for (size_t row = 0; row < comparison->row_count; row++) {
        struct comparison_cell *cells = comparison->rows[row].cells;
        for (size_t i = 0; i < comparison->subject_count; i++) {
            const struct sample_series *series = series_at(samples, row, i);
            describe(&cells[i], series, rounds, sorted);
            /* False for what is unavailable too. A ratio of negative values would mean nothing. */
            if (i == 0 || !(cells[0].min >= 0 && cells[i].min >= 0))
                continue;
            struct interval ratio;
            if (find_ratio(series_at(samples, row, 0)->values, series->values, rounds,
                           confidence_of(comparison), &ratio) < 0)
                return fail_no_memory();
            cells[i].ratio = ratio.value;
            cells[i].ratio_low = ratio.low;
            cells[i].ratio_high = ratio.high;
        }
    }
    return 0;
}

void samples_free(struct samples *samples)
{
    for (size_t i = 0; i < MOST_SUBJECTS; i++)
        ratio_sequence_free(&samples->judged[i]);
    pool_free(&samples->pool);
}
