#include "sources/cpu/stat.h"

#include "os/sysfs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* strtoull would take most of the time on a large machine, and would run on into the next line. */
static bool next_number(const char **at, uint64_t *number)
{
    while (**at == ' ')
        ++*at;
    const char *start = *at;
    for (*number = 0; **at >= '0' && **at <= '9'; ++*at)
        *number = *number * 10 + (uint64_t)(**at - '0');
    return *at != start;
}

/* The columns that follow are guest time, which USER and NICE already hold. */
static struct cpu_times parse_times(const char *at, uint64_t tick_ns)
{
    enum { USER, NICE, SYSTEM, IDLE, IO_WAIT, IRQ, SOFT_IRQ, STEAL, COLUMNS };
    uint64_t ticks[COLUMNS] = {0};
    int found = 0;
    while (found < COLUMNS && next_number(&at, &ticks[found]))
        found++;
    uint64_t user = ticks[USER] + ticks[NICE];
    return (struct cpu_times){.busy = (user + ticks[SYSTEM] + ticks[IRQ] + ticks[SOFT_IRQ]) * tick_ns,
                              .idle = (ticks[IDLE] + ticks[IO_WAIT]) * tick_ns,
                              .user = user * tick_ns,
                              .stolen = ticks[STEAL] * tick_ns,
                              .listed = found > IDLE};
}

static bool make_slot(struct cpu_stat *stat, size_t cpu)
{
    if (cpu < stat->cpu_slots)
        return true;
    size_t slots = 2 * (cpu + 1);
    struct cpu_times *cpus = realloc(stat->cpus, slots * sizeof(*cpus));
    if (!cpus)
        return false;
    memset(cpus + stat->cpu_slots, 0, (slots - stat->cpu_slots) * sizeof(*cpus));
    stat->cpus = cpus;
    stat->cpu_slots = slots;
    return true;
}

int cpu_stat_read(struct cpu_stat *stat)
{
    stat->all.listed = false;
    for (size_t i = 0; i < stat->cpu_slots; i++)
        stat->cpus[i].listed = false;
    int result = stat->fd < 0 ? stat->fd : sys_reread_all(stat->fd, &stat->text);
    if (result < 0)
        return result;
    const char *line = text_string(&stat->text);
    for (const char *end; starts_with(line, "cpu") && (end = strchr(line, '\n')); line = end + 1) {
        const char *at = line + strlen("cpu");
        uint64_t cpu;
        if (*at == ' ') {
            stat->all = parse_times(at, stat->tick_ns);
        } else if (next_number(&at, &cpu) && cpu < MAX_CPUS) {
            if (!make_slot(stat, cpu))
                return -ENOMEM;
            stat->cpus[cpu] = parse_times(at, stat->tick_ns);
        }
    }
    return stat->all.listed ? 0 : -ENODATA;
}

int cpu_stat_open(struct cpu_stat *stat)
{
    *stat = (struct cpu_stat){.tick_ns = 1000000000 / (uint64_t)sysconf(_SC_CLK_TCK),
                              .fd = sys_open(O_RDONLY, "/proc/stat")};
    return stat->fd < 0 ? stat->fd : 0;
}

void cpu_stat_close(struct cpu_stat *stat)
{
    if (stat->fd >= 0)
        close(stat->fd);
    free(stat->cpus);
    text_free(&stat->text);
}
