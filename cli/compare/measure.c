#include "compare/measure.h"

#include "base/error.h"
#include "core/ledger.h"

#include <math.h>
#include <string.h>

/* A sensor's step at either end belongs partly to the neighbouring run. With this many, that matters little.
 */
static const double FEWEST_STEPS = 20;

static bool is_read(const struct channel *channel)
{
    return channel_is_available(channel) && !channel_is_derived(channel);
}

static double seconds_needed(const struct channel *channel)
{
    bool adds_up = is_read(channel) && channel_is_shared(channel) && channel->kind != CHANNEL_LEVEL;
    return adds_up ? FEWEST_STEPS * fmax(channel->update_period, 2 * channel->lag) : 0;
}

static struct target target_for(struct measurer *measurer, pid_t pid)
{
    return (struct target){.kind = TARGET_COMMAND, .id = pid, .command = &measurer->launcher.times};
}

int measurer_open(struct measurer *measurer)
{
    struct meter *meter = &measurer->meter;
    /* The launcher stands in for the commands, to learn which channels work. */
    struct target target = target_for(measurer, measurer->launcher.pid);
    int result = meter_open(meter, &target, BOARD_SENSORS_ONLY);
    if (result == 0)
        result = meter_start(meter);
    if (result < 0)
        return result;
    struct channel_set *channels = &meter->board.channels;
    measurer->as_opened = pool_alloc(&channels->pool, channels->count * sizeof(struct channel));
    measurer->sum = pool_alloc(&channels->pool, channels->count * sizeof(struct tally));
    measurer->latest = pool_alloc(&channels->pool, channels->count * sizeof(struct tally));
    measurer->sensors_before = pool_alloc(&channels->pool, channels->count * sizeof(struct tally));
    if (channels->pool.failed)
        return fail_no_memory();
    for (size_t i = 0; i < channels->count; i++) {
        const struct channel *channel = channels->items[i];
        measurer->as_opened[i] = *channel;
        /* These two sources read only the launcher's `times`. */
        measurer->holds_command |= is_read(channel) && !channel_is_shared(channel) &&
                                   strcmp(channel->source, "clock") != 0 &&
                                   strcmp(channel->source, "rusage") != 0;
    }
    if (measurer->holds_command)
        task_meter_close(&meter->task);
    return 0;
}

double measurer_least_seconds(const struct measurer *measurer, double most)
{
    double least = 0;
    for (size_t i = 0; i < measurer->meter.board.channels.count; i++) {
        double needed = seconds_needed(&measurer->as_opened[i]);
        least = needed <= most ? fmax(least, needed) : least;
    }
    return least;
}

static int run_once(struct measurer *measurer, const struct job *job)
{
    struct launcher *launcher = &measurer->launcher;
    struct task_meter *task = &measurer->meter.task;
    const struct channel_set *channels = &measurer->meter.board.channels;
    pid_t child = 0;
    int result = launcher_start(launcher, job, measurer->holds_command ? &child : NULL);
    if (result < 0)
        return result;
    struct target target = target_for(measurer, child);
    int opened = child ? task_meter_open(task, channels, &target, &measurer->scratch) : 0;
    if (opened == 0)
        task_meter_start(task);
    result = launcher_wait(launcher);
    /* What only /proc knows, such as the command's I/O, goes when it is reaped. */
    if (result == 0 && opened == 0 && child)
        task_meter_sample(task);
    if (result == 0)
        result = launcher_reap(launcher, true);
    if (result == 0 && opened == 0) {
        task_meter_sample(task);
        task_meter_tallies(task, measurer->latest);
        for (size_t i = 0; i < task->readers.count; i++) {
            const struct channel *channel = task->readers.channels[i];
            size_t index = channel_index(channel);
            tally_add(&measurer->sum[index], &measurer->latest[index], channel->kind);
        }
    }
    if (child)
        task_meter_close(task);
    return result < 0 ? result : opened;
}

static void take_sensors(struct measurer *measurer)
{
    const struct channel_set *channels = &measurer->meter.board.channels;
    double wall = measurer->sum[channel_index(channel_set_find(channels, "wall-time"))].amount;
    for (size_t i = 0; i < channels->count; i++) {
        struct channel *channel = channels->items[i];
        if (!is_read(channel) || !channel_is_shared(channel))
            continue;
        struct tally *tally = &measurer->sum[i];
        *tally = tally_since(&measurer->latest[i], &measurer->sensors_before[i], channel->kind);
        /* The sensor also saw the moments before, between and after the runs. */
        if (!channel_is_mean(channel) && channel->kind != CHANNEL_PEAK && tally->span > wall)
            tally->amount *= wall / tally->span;
        tally->coarse = measurer->runs > 1 ? tally->span : 0;
        double needed = seconds_needed(channel);
        if (tally->span < 0.9 * needed)
            channel_disable(channel,
                            pool_printf(&measurer->scratch,
                                        "the command is too quick for the sensor, which needs %.3g s",
                                        needed),
                            "give the command more work");
    }
}

/* The kernel gives the larger of the command's peak and the launcher's, which it counts in batches of pages.
 */
static void doubt_small_peak(struct measurer *measurer)
{
    const struct command_times *times = &measurer->launcher.times;
    struct channel *peak = channel_set_find(&measurer->meter.board.channels, "max-rss");
    if (!peak || times->at_exit.ru_maxrss > times->at_exec.ru_maxrss)
        return;
    peak->status = ERG_ESTIMATED;
    peak->reason = "at most this, since it is no more than that of the process that starts commands";
}

int measurer_run(struct measurer *measurer, const struct job *job, double least_seconds,
                 struct erg_values *values)
{
    struct board *board = &measurer->meter.board;
    const struct channel_set *channels = &board->channels;
    pool_free(&measurer->scratch);
    /* What went wrong in one measurement does not hold for the next. */
    for (size_t i = 0; i < channels->count; i++) {
        channels->items[i]->status = measurer->as_opened[i].status;
        channels->items[i]->reason = measurer->as_opened[i].reason;
        channels->items[i]->fix = measurer->as_opened[i].fix;
        measurer->sum[i] = (struct tally){0};
    }
    ledgers_read(board, measurer->sensors_before, LEDGERS_STARTING);
    double until = clock_seconds() + least_seconds;
    measurer->runs = 0;
    do {
        int result = run_once(measurer, job);
        if (result < 0)
            return result;
        measurer->runs++;
    } while (clock_seconds() < until);
    ledgers_read(board, measurer->latest, 0);
    take_sensors(measurer);
    doubt_small_peak(measurer);
    for (size_t i = 0; i < channels->count; i++)
        if (!channel_is_mean(channels->items[i]) && channels->items[i]->kind != CHANNEL_PEAK)
            measurer->sum[i].amount /= (double)measurer->runs;
    *values = values_evaluate(channels, measurer->sum, NULL, VALUES_OF_RUN, &measurer->scratch);
    return measurer->scratch.failed ? fail_no_memory() : 0;
}

void measurer_close(struct measurer *measurer)
{
    meter_close(&measurer->meter);
    pool_free(&measurer->scratch);
    launcher_close(&measurer->launcher);
}
