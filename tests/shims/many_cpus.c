/* Lets a process have every CPU of a captured machine. It prints the affinity that is set, and sets none. */
#include <sched.h>
#include <stdio.h>
#include <string.h>

static unsigned char mask[1024];
static int is_set;

int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *cpus)
{
    (void)pid;
    memset(cpus, 0xff, size);
    if (is_set)
        memcpy(cpus, mask, size < sizeof(mask) ? size : sizeof(mask));
    return 0;
}

int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t *cpus)
{
    (void)pid;
    memcpy(mask, cpus, size < sizeof(mask) ? size : sizeof(mask));
    is_set = 1;
    for (size_t cpu = 0; cpu < 8 * size; cpu++)
        if (CPU_ISSET_S(cpu, size, cpus))
            dprintf(1, "%zu\n", cpu);
    return 0;
}
