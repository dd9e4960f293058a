/* The CPUs and the memory that this process may use, and taking them. */
#pragma once

#include "base/cpu_list.h"

#include <sys/types.h>

/* The calling thread's affinity. */
struct cpu_list allowed_cpus(void);
/* Gives the CPUs that any thread of a process may run on, and whether those are fewer than all. */
bool process_is_confined(pid_t process, struct cpu_list *cpus);
/* How many CPUs' worth of time its cgroups allow; infinite without a quota. */
double allowed_cpu_quota(void);
/* The bytes that it could still fill, by the free memory, its cgroups and its own limits. */
double allowed_memory(void);

/* These return 0 or -errno. */
int thread_pin(int cpu);

struct pages {
    char *start;
    void *mapping;
    size_t mapped_bytes;
};

/* Huge pages where the kernel has them, each written once by the calling thread. */
int pages_map(struct pages *pages, size_t bytes);
void pages_unmap(struct pages *pages);
