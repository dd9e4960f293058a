/* Where each online CPU lies: its core, die, package and NUMA node. */
#pragma once

#include "base/cpu_list.h"
#include "base/pool.h"

#include <stddef.h>

#define CPU_FOLDER "/sys/devices/system/cpu"
#define NODE_FOLDER "/sys/devices/system/node"

/* The kernel's ids may be sparse, and are -1 where it gives none. Indexes run from 0 without gaps. */
struct topology_cpu {
    int number;
    int package;           /* index, in order of package_id */
    int package_id;        /* the kernel's */
    int die;               /* the kernel's */
    int core;              /* index across the machine, in order of each core's first CPU */
    int node;              /* the kernel's */
    const char *core_type; /* such as "P-core" or "Cortex-A510"; NULL unless the machine has several */
};

struct topology {
    struct cpu_list online;
    struct cpu_list nodes; /* with those that hold only memory; empty if the kernel has no NUMA */
    /* CPUs whose files are missing. Each is taken as a core of its own, and they share one package. */
    struct cpu_list assumed;
    struct topology_cpu *cpus; /* the online ones, by number */
    size_t cpu_count, core_count, package_count, node_count;
};

/* The kernel's id, or the package's index where the kernel gives none. */
static inline int package_number(const struct topology_cpu *cpu)
{
    return cpu->package_id >= 0 ? cpu->package_id : cpu->package;
}

/* Reads three or four files a CPU. Returns 0, or an error from fail(). The result lives in `pool`. */
int topology_read(struct topology *topology, struct pool *pool);

/* The kernel's package id, from one file; -1 if the CPU is offline or the kernel gives none. */
int topology_package_of(int cpu);

/* A set that `folder` holds as a list (0-3) or, failing that, as a mask (0f). Returns 0 or -errno. */
int topology_read_set(struct cpu_list *set, const char *folder, const char *list_file, const char *mask_file);

/* Adds the numbers of a folder's entries that are named like cpu3. */
void topology_list_numbered(struct cpu_list *numbers, const char *folder, const char *prefix);
