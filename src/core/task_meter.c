#include "core/task_meter.h"

#include "base/error.h"
#include "os/clock.h"

static bool follows_task(const struct channel *channel)
{
    return !channel_is_shared(channel);
}

int task_meter_open(struct task_meter *meter, const struct channel_set *channels, const struct target *target,
                    struct pool *pool)
{
    *meter = (struct task_meter){.target = *target};
    if (!readers_plan(&meter->readers, channels, follows_task, pool))
        return fail_no_memory();
    meter->readings = pool_alloc(pool, meter->readers.count * sizeof(*meter->readings));
    meter->counts = pool_alloc(pool, meter->readers.count * sizeof(*meter->counts));
    if (!meter->readings || !meter->counts)
        return fail_no_memory();
    readers_open(&meter->readers, &meter->target, pool);
    return 0;
}

void task_meter_sample(struct task_meter *meter)
{
    const struct readers *readers = &meter->readers;
    for (size_t i = 0; i < readers->group_count; i++)
        readers_read_group(readers, &readers->groups[i], meter->readings + readers->groups[i].first);
    meter->sampled_at = clock_seconds();
    for (size_t i = 0; i < readers->count; i++) {
        struct task_count *count = &meter->counts[i];
        if (meter->readings[i].error)
            continue;
        count->last = meter->readings[i];
        count->last_at = meter->sampled_at;
        if (!count->has_first)
            *count = (struct task_count){count->last, count->last, count->last_at, count->last_at, true};
    }
}

void task_meter_start(struct task_meter *meter)
{
    for (size_t i = 0; i < meter->readers.count; i++)
        meter->counts[i] = (struct task_count){0};
    task_meter_sample(meter);
    meter->started_at = meter->sampled_at;
}

static double growth(uint64_t from, uint64_t to)
{
    return to > from ? (double)(to - from) : 0;
}

static struct tally tally_of(const struct task_meter *meter, const struct channel *channel,
                             const struct task_count *count)
{
    struct tally tally = {.span = meter->sampled_at - meter->started_at,
                          .known = count->last_at - count->first_at};
    tally.gap = tally.known < tally.span || !count->has_first ? GAP_READ_FAILED : GAP_NONE;
    uint64_t from = channel->kind == CHANNEL_PEAK ? 0 : count->first.count;
    tally.amount = growth(from, count->last.count) * channel->scale;
    if (channel->flags & CHANNEL_MULTIPLEXED && !tally.gap) {
        tally.span = growth(count->first.enabled, count->last.enabled) * 1e-9;
        tally.known = growth(count->first.running, count->last.running) * 1e-9;
    }
    return tally;
}

void task_meter_tallies(const struct task_meter *meter, struct tally *tallies)
{
    for (size_t i = 0; i < meter->readers.count; i++) {
        const struct channel *channel = meter->readers.channels[i];
        struct tally tally = tally_of(meter, channel, &meter->counts[i]);
        if (meter->readings[i].error == READ_SEVERAL_THREADS)
            tally = (struct tally){.span = tally.span, .gap = GAP_SEVERAL_THREADS};
        tallies[channel_index(channel)] = tally;
    }
}

void task_meter_close(struct task_meter *meter)
{
    readers_close(&meter->readers);
    meter->readers = (struct readers){0};
}
