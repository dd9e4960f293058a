/* What a new process does to itself before its exec. */
#pragma once

#include "base/cpu_list.h"

enum numa_policy { NUMA_INHERITED, NUMA_LOCAL, NUMA_BIND, NUMA_INTERLEAVE, NUMA_PREFERRED };

/* It holds no pointers, so it can be copied into shared memory. A zeroed struct changes nothing. */
struct setup {
    bool pins;
    struct cpu_list cpus;
    enum numa_policy numa_policy;
    struct cpu_list nodes;
    bool sets_oom_score;
    int oom_score;
    bool raises_lock_limit;
    char cgroup[512]; /* the folder to join, or "" */
};

/* Returns NULL; or what it could not do, as a constant, with errno set. Safe after vfork. */
const char *setup_enter(const struct setup *setup, bool skips_cgroup);
/* Tries all but the cgroup in a process of its own. Returns 0, or -errno with *failed as above. */
int setup_try(const struct setup *setup, const char **failed);

/* The NUMA nodes whose memory this process may use. Returns 0 or -errno. */
int allowed_nodes(struct cpu_list *nodes);
/* Whether it could lock that much memory, with its limit raised as far as it may be. */
bool may_lock_memory(size_t bytes);
