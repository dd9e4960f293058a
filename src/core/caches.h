/* The online CPUs' caches, with those that are alike counted together. */
#pragma once

#include "core/topology.h"

struct cache_kind {
    const char *name; /* L1d, L1i, L2 */
    int level;
    uint64_t bytes, line_bytes; /* of each; 0 where the kernel does not say */
    size_t instances;
    struct cpu_list cpus; /* all that have one */
};

struct caches {
    struct cache_kind *kinds; /* by name, then by first CPU; none if the kernel describes none */
    size_t count;
};

/* Returns 0, or an error from fail(). The result lives in `pool`. */
int caches_read(struct caches *caches, const struct topology *topology, struct pool *pool);

/* The data cache of one CPU at a level, if it has one. `bytes` is 0 where the kernel does not say. */
bool caches_find(int cpu, int level, uint64_t *bytes, struct cpu_list *users);
