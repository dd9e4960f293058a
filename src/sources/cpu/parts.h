/* The parts of the machine that have channels: each core, each package, and the whole. */
#pragma once

#include "core/channel.h"
#include "core/topology.h"

enum machine_part_kind { WHOLE_MACHINE, ONE_PACKAGE, ONE_CORE };

struct machine_part {
    enum machine_part_kind kind;
    enum channel_scope scope;
    const char *suffix; /* of its channels' names: "", ".package.0" or ".core.3" */
    const struct topology_cpu **cpus;
    size_t count;
};

struct parts {
    struct topology topology;
    struct machine_part *items; /* the machine, the packages, then the cores */
    size_t count;
};

/* The result lives in `pool`. NULL if the machine shows no CPUs. */
const struct parts *parts_read(struct pool *pool);

/* The lowest online CPU, for a quick look at what CPUs offer. */
int first_online_cpu(void);
/* Whether no earlier CPU of the part is on the same die as its CPU at `index`. */
bool part_starts_die(const struct machine_part *part, size_t index);
