/* How busy the machine is, from /proc/stat. */
#include "core/catalog.h"
#include "os/sysfs.h"
#include "sources/cpu/stat.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const struct channel templates[] = {
    {.name = "busy-time", .unit = "s", .about = "time that all CPUs together were busy"},
    {.name = "idle-time", .unit = "s", .about = "time that all CPUs together were idle or waited for I/O"},
    {.name = "cpu-busy",
     .unit = "fraction",
     .about = "the busy share of all CPUs' time",
     .kind = CHANNEL_FORMULA,
     .formula = "{busy-time} / ({busy-time} + {idle-time})"},
    {.name = "cpu-idle",
     .unit = "fraction",
     .about = "the idle share of all CPUs' time",
     .kind = CHANNEL_FORMULA,
     .formula = "{idle-time} / ({busy-time} + {idle-time})"},
};
enum { BUSY, IDLE };

struct reader {
    struct cpu_stat stat;
    struct cpu_times all, *cpus; /* at the last read */
    size_t cpu_slots;
    uint64_t totals[2];
    size_t count;
    bool is_idle[2];
};

static const char *why_unreadable(int result, struct pool *pool)
{
    return pool_printf(pool, "/proc/stat cannot be read: %s", strerror(-result));
}

static void discover(struct catalog *catalog)
{
    struct cpu_stat stat;
    int result = cpu_stat_open(&stat);
    struct cpu_list online;
    int cpus = sys_read_cpus(&online, "/sys/devices/system/cpu/online") == 0 ? cpu_list_count(&online) : 1;
    for (size_t i = 0; i < COUNT_OF(templates); i++) {
        struct channel channel = templates[i];
        channel.scope = SCOPE_NODE;
        if (!channel_is_derived(&channel)) {
            channel.flags = CHANNEL_FROM_OPEN;
            channel.scale = 1e-9;
            channel.update_period = (double)stat.tick_ns * 1e-9;
            channel.read_cost = 5e-6 + cpus * 1e-6;
            channel.detail = &templates[i];
        }
        if (result < 0)
            channel_disable(&channel, why_unreadable(result, &catalog->set.pool), NULL);
        catalog_add(catalog, &channel);
    }
    cpu_stat_close(&stat);
}

static void *open_stat(struct channel *const *channels, size_t count, const struct target *target,
                       struct pool *pool)
{
    (void)target;
    struct reader *reader = pool_alloc(pool, sizeof(*reader));
    int result = reader ? cpu_stat_open(&reader->stat) : -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        if (result < 0)
            channel_disable(channels[i], why_unreadable(result, pool), NULL);
        else
            reader->is_idle[reader->count++] = channels[i]->detail == &templates[IDLE];
    }
    return result < 0 ? NULL : reader;
}

/*
 * The first line is rounded once, not for each CPU, but jumps when a CPU goes offline or comes back. Then the
 * CPUs that stayed are added up instead.
 */
static void advance(struct reader *reader)
{
    const struct cpu_stat *stat = &reader->stat;
    struct cpu_times step = {0};
    bool same_cpus = reader->all.listed;
    for (size_t i = 0; i < stat->cpu_slots; i++) {
        struct cpu_times before = i < reader->cpu_slots ? reader->cpus[i] : (struct cpu_times){0};
        same_cpus &= before.listed == stat->cpus[i].listed;
        if (before.listed && stat->cpus[i].listed) {
            step.busy += growth_from(before.busy, stat->cpus[i].busy);
            step.idle += growth_from(before.idle, stat->cpus[i].idle);
        }
    }
    if (same_cpus) {
        /* Idle time can step back a little. What it then makes up is not counted again. */
        step.busy = growth_from(reader->all.busy, stat->all.busy);
        step.idle = growth_from(reader->all.idle, stat->all.idle);
        reader->all.busy += step.busy;
        reader->all.idle += step.idle;
    } else {
        reader->all = stat->all;
    }
    reader->totals[BUSY] += step.busy;
    reader->totals[IDLE] += step.idle;
}

static int remember_cpus(struct reader *reader)
{
    size_t slots = reader->stat.cpu_slots;
    if (!slots)
        return 0;
    struct cpu_times *cpus = realloc(reader->cpus, slots * sizeof(*cpus));
    if (!cpus)
        return -ENOMEM;
    reader->cpus = memcpy(cpus, reader->stat.cpus, slots * sizeof(*cpus));
    reader->cpu_slots = slots;
    return 0;
}

static bool read_stat(void *opened, uint64_t ticks, struct reading *readings)
{
    (void)ticks;
    struct reader *reader = opened;
    int result = cpu_stat_read(&reader->stat);
    if (result == 0) {
        advance(reader);
        result = remember_cpus(reader);
    }
    for (size_t i = 0; i < reader->count; i++) {
        readings[i].count = reader->totals[reader->is_idle[i] ? IDLE : BUSY];
        readings[i].error = -result;
    }
    return result == 0;
}

static void close_stat(void *opened)
{
    struct reader *reader = opened;
    cpu_stat_close(&reader->stat);
    free(reader->cpus);
}

const struct source source_cpu_busy = {
    .name = "proc-stat",
    .prefixes = (const char *const[]){"busy-time", "idle-time", "cpu-busy", "cpu-idle", NULL},
    .discover = discover,
    .open = open_stat,
    .read = read_stat,
    .close = close_stat,
};
