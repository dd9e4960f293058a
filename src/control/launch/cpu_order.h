/* Which CPUs to take first. Touches no hardware. */
#pragma once

#include "core/topology.h"

enum cpu_order {
    ORDER_COMPACT, /* every CPU of a core, then the next core of that node, then the next node */
    ORDER_SCATTER, /* packages in turn, and their nodes in turn; a core's second CPU only once all are in use
                    */
};

/* The first `count` of those `among` the topology's; fewer if there are no more. Returns 0 or -ENOMEM. */
int cpus_choose(const struct topology *topology, const struct cpu_list *among, enum cpu_order order,
                size_t count, struct cpu_list *chosen);
/*
 * Gives each of `count` shares as many neighbouring cores as the others; or as many CPUs, where the cores are
 * too few. The shares are empty if even those are.
 */
int cpus_share_out(const struct topology *topology, const struct cpu_list *among, size_t count,
                   struct cpu_list *shares);
