#include "bench/series.h"

#include <math.h>
#include <string.h>

/* The core's clock changes within milliseconds, so each sample takes it from so many chains either side. */
enum { NEIGHBOURS = 8 };

static const char CALIBRATED[] = "no PMU counts them, so the time was scaled by chains of known latency";
static const char RUNNING_TIME[] =
    "too few samples ran undisturbed, so the time that other tasks took was left out";

static bool counts(const struct all_series *all, const struct batch *batch)
{
    return batch->is_sample && (!batch->interrupted || all->keeps_interrupted);
}

static bool is_shortened(const struct batch *batch)
{
    return batch->interrupted && !batch->slept;
}

static void count_samples(struct all_series *all, const struct erg_bench *bench)
{
    size_t clean = 0;
    double long_seconds = 0;
    double lost_seconds = 0;
    double sample_seconds = 0;
    double left_out_seconds = 0;
    for (size_t b = 0; b < bench->batch_count; b++)
        clean += counts(all, &bench->batches[b]);
    all->keeps_interrupted = clean < FEWEST_SAMPLES;
    for (size_t b = 0; b < bench->batch_count; b++) {
        const struct batch *batch = &bench->batches[b];
        all->samples += counts(all, batch);
        all->includes_others |= counts(all, batch) && batch->interrupted && batch->slept;
        all->dropped += batch->is_sample && !counts(all, batch);
        all->iterations += counts(all, batch) ? batch->iterations : 0;
        sample_seconds += counts(all, batch) ? batch->seconds : 0;
        left_out_seconds += counts(all, batch) && is_shortened(batch) ? batch->seconds - batch->busy : 0;
        long_seconds += batch->is_long ? batch->seconds : 0;
        lost_seconds += batch->is_long && batch->interrupted ? batch->seconds - batch->busy : 0;
    }
    all->left_out = sample_seconds > 0 ? left_out_seconds / sample_seconds : 0;
    all->long_loss = long_seconds > 0 ? lost_seconds / long_seconds : 0;
}

static void add_value(struct series *series, const struct erg_value *value, unsigned round)
{
    bool available = value->status != ERG_UNAVAILABLE;
    if (!series->count || (available && value->status > series->about.status))
        series->about = *value;
    if (available) {
        series->values[series->count] = value->value;
        series->rounds[series->count++] = round;
    }
}

static struct series *empty_series(const struct erg_bench *bench, struct pool *pool)
{
    const struct channel_set *channels = bench->probe->channels;
    struct series *items = pool_alloc(pool, channels->count * sizeof(*items));
    for (size_t i = 0; items && i < channels->count; i++)
        items[i] = (struct series){
            {channels->items[i]->name, channels->items[i]->unit, NAN, ERG_UNAVAILABLE,
             "with cold caches one iteration is too short for the sensor, which would see the eviction",
             NULL},
            .values = pool_alloc(pool, bench->batch_count * sizeof(double)),
            .rounds = pool_alloc(pool, bench->batch_count * sizeof(unsigned)),
            .best = NAN};
    return items;
}

static void add_batch(struct series *items, const struct erg_bench *bench, const struct batch *batch,
                      const bool *present, struct pool *pool)
{
    struct erg_values values = probe_values(bench->probe, batch, present, pool);
    for (size_t i = 0; i < values.count; i++)
        add_value(&items[channel_index(values.items[i].channel)], &values.items[i].public, batch->round);
}

/* A long sample is interrupted more often than a short one, so lost time would distort ratios too. */
static void add_sample(struct series *items, const struct erg_bench *bench, struct batch batch,
                       struct pool *pool)
{
    const struct probe *probe = bench->probe;
    if (is_shortened(&batch))
        batch.seconds = batch.busy;
    add_batch(items, bench, &batch, bench->cold ? probe->in_task : probe->in_samples, pool);
    if (is_shortened(&batch)) {
        struct erg_value *time = &items[channel_index(channel_set_find(probe->channels, "wall-time"))].about;
        time->status = ERG_ESTIMATED;
        time->reason = RUNNING_TIME;
    }
}

/* Interruptions only lengthen a chain, so the quickest tells the clock. */
static double hertz_between(const struct erg_bench *bench, size_t from, size_t to)
{
    struct core_clock clock = {0};
    for (size_t b = from; b < to && b < bench->batch_count; b++)
        core_clock_merge(&clock, &bench->batches[b].clock);
    return core_clock_hertz(&clock);
}

static void estimate_cycles(const struct all_series *all, const struct erg_bench *bench,
                            struct series *cycles)
{
    double quickest = INFINITY;
    struct erg_value value = {"cycles", "", NAN, ERG_ESTIMATED, CALIBRATED, cycles->about.fix};
    for (size_t b = 0; b < bench->batch_count; b++) {
        const struct batch *batch = &bench->batches[b];
        double seconds = batch->busy / (double)batch->iterations;
        value.value = seconds * hertz_between(bench, b > NEIGHBOURS ? b - NEIGHBOURS : 0, b + NEIGHBOURS + 1);
        if (counts(all, batch) && !isnan(value.value)) {
            add_value(cycles, &value, batch->round);
            quickest = fmin(quickest, seconds);
        }
    }
    cycles->best = cycles->count ? quickest * hertz_between(bench, 0, bench->batch_count) : NAN;
}

struct all_series series_gather(const struct erg_bench *bench, struct pool *pool)
{
    const struct probe *probe = bench->probe;
    struct all_series all = {.items = empty_series(bench, pool)};
    struct series *from_long = empty_series(bench, pool);
    if (!all.items || !from_long || pool->failed)
        return all;
    count_samples(&all, bench);
    for (size_t b = 0; b < bench->batch_count; b++) {
        const struct batch *batch = &bench->batches[b];
        if (counts(&all, batch))
            add_sample(all.items, bench, *batch, pool);
        if (batch->is_long)
            add_batch(from_long, bench, batch, NULL, pool);
    }
    for (size_t i = 0; i < probe->channels->count; i++) {
        struct series *series = &all.items[i];
        bool samples_tell = series->count > 0 && !probe->takes_turns;
        if (bench->long_count && !samples_tell && strcmp(series->about.name, "wall-time") != 0)
            *series = from_long[i];
        if (!probe->counts_cycles && strcmp(series->about.name, "cycles") == 0)
            estimate_cycles(&all, bench, series);
    }
    return all;
}
