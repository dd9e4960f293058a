#include "control/governor/gauge.h"

#include "base/error.h"
#include "core/ledger.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double BUSY_GPU = 0.1;

static int refuse(const struct channel *channel)
{
    return fail(ENODEV, "%s%s%s", channel->reason, channel->fix ? "; fix: " : "",
                channel->fix ? channel->fix : "");
}

static bool is_input(const struct channel *channel)
{
    return channel_is_available(channel) && !channel_is_derived(channel) &&
           strcmp(channel->name, "wall-time") != 0;
}

static int open_named(struct gauge *gauge, const char *names, const struct target *target)
{
    struct meter *meter = &gauge->meter;
    int result = meter_select(meter, names, 0);
    if (result == 0)
        result =
            meter_open(meter, target ? target : &(struct target){.kind = TARGET_CALLER}, BOARD_SENSORS_ONLY);
    const struct channel *missing = NULL;
    for (size_t i = 0; result == 0 && i < meter->board.channels.count; i++) {
        const struct channel *channel = meter->board.channels.items[i];
        missing = channel_is_available(channel) ? missing : channel;
        gauge->is_open |= is_input(channel);
        if (is_input(channel))
            gauge->period = fmax(gauge->period, channel->update_period);
    }
    if (result == 0 && !gauge->is_open)
        result = missing ? refuse(missing) : fail(ENODEV, "%s cannot be measured", names);
    if (result < 0) {
        gauge_close(gauge);
        return result;
    }
    task_meter_start(&meter->task);
    gauge_advance(gauge);
    return 0;
}

int gauge_open_energy(struct gauge *gauge, bool with_gpus)
{
    const struct channel *energy;
    int result = catalog_find(&gauge->meter.catalog, "energy", &energy);
    if (result == 0 && !channel_is_available(energy))
        result = refuse(energy);
    struct text names = {0};
    char name[CHANNEL_NAME_MAX];
    for (const char *cursor = NULL; result == 0 && channel_next_input(energy, &cursor, name);) {
        const struct channel *part = channel_set_find(&gauge->meter.catalog.set, name);
        if (part && part->status != ERG_ESTIMATED && (with_gpus || !starts_with(name, "energy.gpu.")))
            text_printf(&names, "%s,", name);
    }
    if (result == 0 && !names.length)
        result = fail(ENODEV, "no sensor measures the CPUs' energy");
    if (result == 0)
        result = open_named(gauge, text_string(&names), NULL);
    else
        gauge_close(gauge);
    text_free(&names);
    return result;
}

int gauge_open_instructions(struct gauge *gauge, const struct target *command)
{
    return open_named(gauge, "instructions", command);
}

int gauge_open_gpu_use(struct gauge *gauge)
{
    return open_named(gauge, "gpu.*.utilization", NULL);
}

double gauge_advance(struct gauge *gauge)
{
    struct meter *meter = &gauge->meter;
    task_meter_sample(&meter->task);
    ledgers_read(&meter->board, meter->latest, 0);
    task_meter_tallies(&meter->task, meter->latest);
    double amount = 0;
    double lost = 0;
    for (size_t i = 0; i < meter->board.channels.count; i++) {
        const struct channel *channel = meter->board.channels.items[i];
        const struct tally *tally = &meter->latest[i];
        if (!is_input(channel))
            continue;
        /* A counter that takes turns is scaled up. A sensor's gap cannot be. */
        bool takes_turns = !channel_is_shared(channel) && tally->known > 0;
        amount += takes_turns ? tally->amount * tally->span / tally->known : tally->amount;
        lost += channel_is_shared(channel) && tally->gap ? tally->span - tally->known : 0;
    }
    double growth = lost > gauge->lost + 1e-6 ? NAN : amount - gauge->amount;
    gauge->amount = amount;
    gauge->lost = lost;
    return growth;
}

struct cpu_list gauge_busy_gpus(struct gauge *gauge)
{
    struct meter *meter = &gauge->meter;
    struct cpu_list busy = {0};
    ledgers_read(&meter->board, meter->latest, LEDGERS_STARTING);
    for (size_t i = 0; i < meter->board.channels.count; i++) {
        const struct channel *channel = meter->board.channels.items[i];
        if (is_input(channel) && meter->latest[i].has_extremes && meter->latest[i].most >= BUSY_GPU)
            cpu_list_add(&busy, (int)strtol(channel->name + strlen("gpu."), NULL, 10));
    }
    return busy;
}

void gauge_close(struct gauge *gauge)
{
    meter_close(&gauge->meter);
    *gauge = (struct gauge){0};
}
