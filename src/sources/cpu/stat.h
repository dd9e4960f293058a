/* The CPUs' busy and idle time, from /proc/stat. */
#pragma once

#include "base/pool.h"
#include "base/text.h"

#include <stdint.h>

/* In nanoseconds. Waiting for I/O is idle, and time that a hypervisor took is neither. */
struct cpu_times {
    uint64_t busy, idle;
    uint64_t user;   /* the part of busy in user mode */
    uint64_t stolen; /* by a hypervisor */
    bool listed;     /* false for an offline CPU */
};

struct cpu_stat {
    struct cpu_times all;
    struct cpu_times *cpus; /* by number */
    size_t cpu_slots;
    uint64_t tick_ns;
    int fd;
    struct text text;
};

/* These return 0 or a negative errno. After a failure nothing is listed, and all three can still be called.
 */
int cpu_stat_open(struct cpu_stat *stat);
int cpu_stat_read(struct cpu_stat *stat);
void cpu_stat_close(struct cpu_stat *stat);

static inline struct cpu_times cpu_stat_of(const struct cpu_stat *stat, int cpu)
{
    return (size_t)cpu < stat->cpu_slots ? stat->cpus[cpu] : (struct cpu_times){0};
}

static inline uint64_t growth_from(uint64_t before, uint64_t now)
{
    return now > before ? now - before : 0;
}
