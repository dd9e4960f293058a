#include "bench/probe.h"

#include "analysis/statistics.h"
#include "base/error.h"
#include "os/clock.h"
#include "os/process.h"

#include <math.h>
#include <string.h>

enum { IDLE_BATCHES = 15, SENSOR_STEPS = 10 };

/* Rare events, such as faults, need the first. A sensor that steps every millisecond needs the second for
 * 2%, and so do counters that take turns. */
static const double RARE_EVENT_SECONDS = 0.01;
static const double SENSOR_SECONDS = 0.05;
static const double NEGLIGIBLE_LOSS = 0.01;

static bool is_wall_time(const struct channel *channel)
{
    return strcmp(channel->name, "wall-time") == 0;
}

static void classify_channels(struct probe *probe)
{
    for (size_t i = 0; i < probe->channels->count; i++) {
        const struct channel *channel = probe->channels->items[i];
        if (!channel_is_available(channel) || channel_is_derived(channel))
            continue;
        probe->in_task[i] = !channel_is_shared(channel);
        probe->in_samples[i] =
            probe->in_task[i] && (channel->flags & CHANNEL_MULTIPLEXED || is_wall_time(channel));
        probe->reads_channels |= !is_wall_time(channel);
        double needed = probe->in_samples[i] ? 0 : probe->in_task[i] ? RARE_EVENT_SECONDS : SENSOR_SECONDS;
        probe->long_seconds = fmax(probe->long_seconds, fmax(needed, SENSOR_STEPS * channel->update_period));
    }
    probe->counts_cycles = channel_is_available(channel_set_find(probe->channels, "cycles"));
}

static double median_of(double *values, size_t count)
{
    sort_values(values, count);
    return sorted_quantile(values, count, 0.5);
}

static int measure_idle(struct probe *probe)
{
    struct pool pool = {0};
    struct batch batches[IDLE_BATCHES] = {{0}};
    double readings[IDLE_BATCHES];
    for (size_t b = 0; b < IDLE_BATCHES; b++) {
        probe_begin(probe, &batches[b]);
        probe_end(probe, fenced_ns(), &batches[b], &pool);
        readings[b] = batches[b].seconds;
    }
    probe->idle_seconds = median_of(readings, IDLE_BATCHES);
    for (size_t i = 0; probe->reads_channels && !pool.failed && i < probe->channels->count; i++) {
        for (size_t b = 0; b < IDLE_BATCHES; b++)
            readings[b] = batches[b].tallies[i].amount;
        if (probe->channels->items[i]->kind == CHANNEL_COUNTER)
            probe->idle_amounts[i] = median_of(readings, IDLE_BATCHES);
    }
    int result = pool.failed ? fail_no_memory() : 0;
    pool_free(&pool);
    return result;
}

int probe_open(struct probe *probe, const char *channels)
{
    struct meter *meter = &probe->meter;
    int result = meter_select(meter, "cycles", 0);
    if (result == 0 && channels)
        result = meter_select(meter, channels, 0);
    if (result == 0)
        result =
            meter_open(meter, &(struct target){.kind = TARGET_CALLER, .id = thread_id()}, BOARD_SENSORS_ONLY);
    if (result < 0)
        return result;
    probe->channels = &meter->board.channels;
    struct pool *pool = &meter->board.channels.pool;
    probe->idle_amounts = pool_alloc(pool, probe->channels->count * sizeof(double));
    probe->in_samples = pool_alloc(pool, probe->channels->count * sizeof(bool));
    probe->in_task = pool_alloc(pool, probe->channels->count * sizeof(bool));
    if (pool->failed)
        return fail_no_memory();
    classify_channels(probe);
    return measure_idle(probe);
}

int probe_begin(struct probe *probe, const struct batch *batch)
{
    int result = 0;
    getrusage(RUSAGE_THREAD, &probe->start_usage);
    probe->start_cpu = clock_thread_seconds();
    if (batch->is_long)
        result = meter_start(&probe->meter);
    else if (probe->reads_channels)
        task_meter_start(&probe->meter.task);
    probe->start_ns = fenced_ns();
    return result;
}

static void keep_tallies(struct probe *probe, struct batch *batch, struct pool *pool)
{
    batch->tallies = pool_alloc(pool, probe->channels->count * sizeof(struct tally));
    if (!batch->tallies)
        return;
    if (batch->is_long)
        memcpy(batch->tallies, probe->meter.total, probe->channels->count * sizeof(struct tally));
    else
        task_meter_tallies(&probe->meter.task, batch->tallies);
    for (size_t i = 0; i < probe->channels->count; i++) {
        const struct tally *tally = &batch->tallies[i];
        if (probe->in_samples[i] && !tally->gap && tally->known < 0.5 * tally->span) {
            probe->takes_turns = true;
            probe->long_seconds = fmax(probe->long_seconds, SENSOR_SECONDS);
        }
    }
}

void probe_end(struct probe *probe, uint64_t end_ns, struct batch *batch, struct pool *pool)
{
    if (batch->is_long)
        meter_stop(&probe->meter);
    else if (probe->reads_channels)
        task_meter_sample(&probe->meter.task);
    double cpu = clock_thread_seconds() - probe->start_cpu;
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);

    batch->seconds = fmax(0, (double)(end_ns - probe->start_ns) * 1e-9 - probe->idle_seconds);
    batch->busy = fmin(batch->seconds, cpu);
    /* Lost CPU time shows a hypervisor's interruptions too, but a body that waits loses it by itself. */
    batch->slept = usage.ru_nvcsw != probe->start_usage.ru_nvcsw;
    bool waited = batch->slept && !batch->is_long;
    bool lost_time = batch->busy < (1 - NEGLIGIBLE_LOSS) * batch->seconds;
    bool preempted = usage.ru_nivcsw != probe->start_usage.ru_nivcsw;
    batch->interrupted = lost_time && (preempted || !(waited || batch->is_long));
    if (probe->reads_channels)
        keep_tallies(probe, batch, pool);
}

struct erg_values probe_values(const struct probe *probe, const struct batch *batch, const bool *present,
                               struct pool *pool)
{
    struct tally *tallies = pool_alloc(pool, probe->channels->count * sizeof(*tallies));
    if (!tallies)
        return (struct erg_values){0};
    for (size_t i = 0; i < probe->channels->count; i++) {
        const struct channel *channel = probe->channels->items[i];
        if (is_wall_time(channel))
            tallies[i] = (struct tally){batch->seconds, .span = batch->seconds, .known = batch->seconds};
        else if (batch->tallies)
            tallies[i] = batch->tallies[i];
        if (!is_wall_time(channel) && channel->kind == CHANNEL_COUNTER)
            tallies[i].amount = fmax(0, tallies[i].amount - probe->idle_amounts[i]);
        /* Dividing the inputs leaves ratios as they are, and makes every formula's totals per iteration. */
        if (channel->kind == CHANNEL_COUNTER || channel->kind == CHANNEL_INTEGRAL)
            tallies[i].amount /= (double)batch->iterations;
    }
    return values_evaluate(probe->channels, tallies, present, VALUES_OF_RUN, pool);
}

void probe_close(struct probe *probe)
{
    meter_close(&probe->meter);
}
