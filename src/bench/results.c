#include "bench/results.h"

#include "analysis/paired.h"
#include "bench/series.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { K_BEST = 3, DERIVED_VALUES = WORK_KINDS + 1 };

/*
 * For the K best samples, and for the median's interval either side. Memory's latency varies by several
 * percent however long one measures, and a cold result has few samples, of one iteration each.
 */
static const double WARM_TOLERANCE = 0.1;
static const double COLD_TOLERANCE = 0.3;
/* A few misses to memory, which the loop's own code can still take. */
static const double COLD_FLOOR_SECONDS = 500e-9;
/* An empty loop takes one cycle, or two where it is badly aligned. A multiplication takes three. */
static const double EMPTY_LOOP_CYCLES = 2.4;
static const double NOTABLE_LOSS = 0.05;

static double finite_or_nan(double number)
{
    return isfinite(number) ? number : NAN;
}

static struct erg_bench_value blank_value(const struct erg_value *about, struct pool *pool)
{
    return (struct erg_bench_value){pool_string(pool, about->name),
                                    pool_string(pool, about->unit),
                                    about->status,
                                    pool_string(pool, about->reason),
                                    pool_string(pool, about->fix),
                                    NAN,
                                    NAN,
                                    NAN,
                                    NAN,
                                    NAN,
                                    NAN,
                                    NAN,
                                    NAN};
}

static double *sorted_copy(const struct series *series, struct pool *scratch)
{
    double *sorted = pool_copy(scratch, series->values, series->count * sizeof(double));
    if (sorted)
        sort_values(sorted, series->count);
    return sorted;
}

static void set_interval(struct erg_bench_value *value, struct interval interval)
{
    value->value = interval.value;
    value->low = finite_or_nan(interval.low);
    value->high = finite_or_nan(interval.high);
}

static struct erg_bench_value summarise(const struct series *series, struct pool *pool, struct pool *scratch)
{
    struct erg_bench_value value = blank_value(&series->about, pool);
    const double *sorted = series->count ? sorted_copy(series, scratch) : NULL;
    if (sorted) {
        set_interval(&value, sorted_median(sorted, series->count, DEFAULT_CONFIDENCE));
        value.min = isnan(series->best) ? sorted[0] : fmin(series->best, value.value);
    }
    return value;
}

static double *round_medians(const struct series *series, unsigned rounds, struct pool *scratch)
{
    double *medians = pool_alloc(scratch, rounds * sizeof(double));
    double *values = pool_copy(scratch, series->values, series->count * sizeof(double));
    for (size_t round = 0, first = 0, end = 0; medians && round < rounds; round++, first = end) {
        while (values && end < series->count && series->rounds[end] == round)
            end++;
        medians[round] = NAN;
        if (end > first) {
            sort_values(values + first, end - first);
            medians[round] = sorted_quantile(values + first, end - first, 0.5);
        }
    }
    return medians;
}

/* Samples of one round share its luck, so each round is one pair. */
static void set_ratio(struct erg_bench_value *value, const struct series *own, const struct series *baseline,
                      unsigned rounds, struct pool *scratch)
{
    if (!own->count || !baseline->count)
        return;
    const double *a = round_medians(baseline, rounds, scratch);
    const double *b = round_medians(own, rounds, scratch);
    struct interval ratio;
    if (!a || !b || paired_ratio(a, b, rounds, DEFAULT_CONFIDENCE, &ratio) < 0) {
        scratch->failed = true;
        return;
    }
    value->ratio = finite_or_nan(ratio.value);
    value->ratio_low = isfinite(ratio.high) ? ratio.low : NAN;
    value->ratio_high = finite_or_nan(ratio.high);
}

static struct erg_bench_value *derive(struct bench_result *result, const struct erg_bench_value *from,
                                      const char *name, const char *unit, struct pool *pool)
{
    struct erg_bench_value *value = &result->values[result->value_count++];
    *value = blank_value(&(struct erg_value){name, unit, NAN, from->status, from->reason, from->fix}, pool);
    return value;
}

static void add_rates(struct bench_result *result, const double *work, struct pool *pool)
{
    static const char *const names[WORK_KINDS] = {"operation-rate", "read-rate", "write-rate"};
    const struct erg_bench_value *time = erg_bench_value_find(&result->public, "wall-time");
    const struct erg_bench_value *energy = erg_bench_value_find(&result->public, "energy");
    for (size_t i = 0; i < WORK_KINDS && time->value > 0; i++)
        if (work[i] > 0)
            set_interval(derive(result, time, names[i], i == WORK_OPERATIONS ? "op/s" : "B/s", pool),
                         (struct interval){work[i] / time->value, work[i] / time->high, work[i] / time->low});
    double operations = work[WORK_OPERATIONS];
    if (energy && operations > 0)
        set_interval(derive(result, energy, "energy-per-operation", "J", pool),
                     (struct interval){energy->value / operations, energy->low / operations,
                                       energy->high / operations});
}

static void warn(struct bench_result *result, struct pool *pool, const char *warning)
{
    const char *earlier = result->public.warning;
    result->public.warning = earlier ? pool_printf(pool, "%s; %s", earlier, warning) : warning;
}

static void judge(struct bench_result *result, const struct all_series *all, const struct series *times,
                  struct pool *pool, struct pool *scratch)
{
    const struct erg_bench_value *time = erg_bench_value_find(&result->public, "wall-time");
    const struct erg_bench_value *cycles = erg_bench_value_find(&result->public, "cycles");
    const double *sorted = sorted_copy(times, scratch);
    double doubt = fmax(time->high - time->value, time->value - time->low);
    double tolerance = result->public.cold ? COLD_TOLERANCE : WARM_TOLERANCE;
    bool is_narrow = doubt <= tolerance * time->value;
    bool best_agree = sorted && sorted_k_best_agree(sorted, times->count, K_BEST, tolerance);
    result->public.converged = is_narrow && best_agree && !all->includes_others;
    result->public.optimised_away = cycles->min < EMPTY_LOOP_CYCLES && !result->public.cold;

    if (result->public.optimised_away)
        warn(result, pool,
             "it is no slower than an empty loop. If the work was optimised away, pass results to erg_keep "
             "and "
             "inputs to erg_opaque; if it takes only a cycle or two, repeat it in the body");
    else if (result->public.cold && time->value < COLD_FLOOR_SECONDS)
        warn(result, pool,
             "it is too short to tell from the loop's own cache misses: do more in an iteration");
    else if (all->includes_others)
        warn(result, pool, "did not converge: too few samples ran undisturbed, so interrupted ones count");
    else if (!is_narrow)
        warn(result, pool,
             pool_printf(pool, "did not converge: the median is uncertain by %.1f%%; more time may help",
                         100 * doubt / time->value));
    else if (!best_agree)
        warn(result, pool,
             pool_printf(pool,
                         "did not converge: the %d best samples differ by over %.0f%%; more time may help",
                         K_BEST, 100 * tolerance));
    if (all->left_out > NOTABLE_LOSS)
        warn(result, pool,
             pool_printf(pool, "other tasks took %.0f%% of the time, which wall-time leaves out",
                         100 * all->left_out));
    if (all->long_loss > NOTABLE_LOSS)
        warn(result, pool,
             pool_printf(pool, "other tasks took %.0f%% of the long runs, which adds to any energy",
                         100 * all->long_loss));
}

static void fill(struct bench_result *result, const struct erg_bench *bench, struct pool *pool,
                 struct pool *scratch)
{
    const struct channel_set *channels = bench->probe->channels;
    bool compares = bench->baseline && !bench->baseline->error;
    struct all_series all = series_gather(bench, scratch);
    struct all_series baseline = compares ? series_gather(bench->baseline, scratch) : (struct all_series){0};
    result->values = pool_alloc(pool, (channels->count + DERIVED_VALUES) * sizeof(*result->values));
    if (!result->values || scratch->failed)
        return;
    result->public.iterations = all.iterations;
    result->public.samples = all.samples;
    result->public.dropped = all.dropped;
    result->public.baseline = compares ? pool_string(pool, bench->baseline->name) : NULL;
    for (size_t i = 0; i < channels->count; i++) {
        if (channels->items[i]->flags & CHANNEL_DETAIL)
            continue;
        struct erg_bench_value *value = &result->values[result->value_count++];
        *value = summarise(&all.items[i], pool, scratch);
        if (compares)
            set_ratio(value, &all.items[i], &baseline.items[i], bench->rounds, scratch);
    }
    if (pool->failed)
        return;
    judge(result, &all, &all.items[channel_index(channel_set_find(channels, "wall-time"))], pool, scratch);
    if (!result->public.optimised_away)
        add_rates(result, bench->work, pool);
}

static struct bench_result *new_result(struct erg_bench_results *results, const char *name)
{
    struct bench_result *grown = pool_grow(&results->pool, results->items, results->count, sizeof(*grown));
    if (!grown)
        return NULL;
    results->items = grown;
    grown[results->count] = (struct bench_result){.public.name = pool_string(&results->pool, name)};
    return &grown[results->count++];
}

void results_add(struct erg_bench_results *results, const struct erg_bench *bench)
{
    struct bench_result *result = new_result(results, bench->name);
    if (!result)
        return;
    result->benchmark = bench->benchmark;
    result->public.size = bench->size;
    result->public.cold = bench->cold;
    result->public.error = pool_string(&results->pool, bench->error);
    struct pool scratch = {0};
    if (!bench->error)
        fill(result, bench, &results->pool, &scratch);
    results->pool.failed |= scratch.failed;
    pool_free(&scratch);
}

static void fit_value(struct bench_result *line, const struct bench_result *const *points, size_t count,
                      const char *name, struct pool *pool)
{
    double sizes[MOST_SIZES];
    double costs[MOST_SIZES];
    const struct erg_bench_value *worst = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct erg_bench_value *value = erg_bench_value_find(&points[i]->public, name);
        if (!value || value->status == ERG_UNAVAILABLE)
            return;
        worst = !worst || value->status > worst->status ? value : worst;
        sizes[i] = (double)points[i]->public.size;
        costs[i] = value->value;
    }
    struct fitted_line fitted;
    if (!worst || fit_line(sizes, costs, count, DEFAULT_CONFIDENCE, &fitted) < 0)
        return;
    struct erg_bench_value *value = derive(line, worst, name, worst->unit, pool);
    set_interval(value, fitted.slope);
    value->intercept = fitted.intercept;
}

static double seconds_of(const struct bench_result *point)
{
    return erg_bench_value_find(&point->public, "wall-time")->value;
}

/* The slope has no interval with few sizes, and with many it passes over a bend at the last ones. */
static bool is_bent(const struct erg_bench_value *line, const struct bench_result *const *points,
                    size_t count)
{
    static const double STRAIGHT = 0.25;
    if (line->high - line->low > STRAIGHT * fabs(line->value))
        return true;
    for (size_t i = isnan(line->high) ? 0 : count - 1; i < count; i++) {
        double fitted = line->intercept + line->value * (double)points[i]->public.size;
        if (fabs(seconds_of(points[i]) - fitted) > STRAIGHT * fmin(fitted, seconds_of(points[i])))
            return true;
    }
    return false;
}

void results_add_line(struct erg_bench_results *results, const struct erg_benchmark *benchmark)
{
    static const char *const names[] = {"wall-time", "cycles", "instructions", "energy"};
    /* A pool keeps the old array when it grows, so these stay valid. */
    const struct bench_result *points[MOST_SIZES];
    size_t count = 0;
    for (size_t i = 0; i < results->count && count < MOST_SIZES; i++)
        if (results->items[i].benchmark == benchmark && results->items[i].value_count)
            points[count++] = &results->items[i];
    struct bench_result *line = count >= 2 ? new_result(results, benchmark->name) : NULL;
    if (!line || !(line->values = pool_alloc(&results->pool, COUNT_OF(names) * sizeof(*line->values))))
        return;
    line->public.is_line = line->public.converged = line->public.optimised_away = true;
    for (size_t i = 0; i < count; i++) {
        line->public.cold = points[i]->public.cold;
        line->public.iterations += points[i]->public.iterations;
        line->public.samples += points[i]->public.samples;
        line->public.dropped += points[i]->public.dropped;
        line->public.converged &= points[i]->public.converged;
        line->public.optimised_away &= points[i]->public.optimised_away;
    }
    for (size_t i = 0; i < COUNT_OF(names); i++)
        fit_value(line, points, count, names[i], &results->pool);
    const struct erg_bench_value *time = erg_bench_value_find(&line->public, "wall-time");
    if (count == 2)
        warn(line, &results->pool, "two sizes cannot show whether the times lie on a line");
    else if (time && is_bent(time, points, count))
        warn(line, &results->pool, "the times do not lie on a line, as when the sizes span a cache's limit");
}

size_t erg_bench_results_count(const erg_bench_results *results)
{
    return results ? results->count : 0;
}

const struct erg_bench_result *erg_bench_results_at(const erg_bench_results *results, size_t index)
{
    return index < erg_bench_results_count(results) ? &results->items[index].public : NULL;
}

const struct erg_bench_value *erg_bench_value_at(const struct erg_bench_result *result, size_t index)
{
    const struct bench_result *whole = (const struct bench_result *)result;
    return whole && index < whole->value_count ? &whole->values[index] : NULL;
}

const struct erg_bench_value *erg_bench_value_find(const struct erg_bench_result *result, const char *name)
{
    const struct erg_bench_value *value;
    for (size_t i = 0; name && (value = erg_bench_value_at(result, i)); i++)
        if (strcmp(value->name, name) == 0)
            return value;
    return NULL;
}

void erg_bench_results_free(erg_bench_results *results)
{
    if (results)
        pool_free(&results->pool);
    free(results);
}
