/* The figures that findings rest on. What is unknown or untrustworthy is NaN, which meets no threshold. */
#pragma once

#include "analysis/findings.h"

/* CPUs kept busy, from which on the time on a CPU is what matters. */
#define MOSTLY_BUSY 0.7

struct facts {
    const struct erg_values *values;
    double wall, cpu, system, queued; /* seconds */
    double busy;                      /* CPUs kept busy, over the time not spent in a run queue */
    double faults, major_faults, switches, waits, preemptions, storage_bytes, io_calls;

    bool counters_tell;      /* they cover most of the time, and enough of it */
    const char *core_suffix; /* of the kind of core that did nearly all the work, or "" */
    double retiring, frontend, speculation, backend;
};

/* False if it is too short, or of unknown length. */
bool facts_gather(struct facts *facts, const struct erg_values *values);

/* A metric from hardware counters. */
double facts_metric(const struct facts *facts, const char *name);

enum evidence {
    SHOW_TIME = 1 << 0,
    SHOW_KERNEL = 1 << 1,
    SHOW_SWITCHES = 1 << 2,
    SHOW_FAULTS = 1 << 3,
    SHOW_IO = 1 << 4,
    SHOW_IPC = 1 << 5,
    SHOW_SLOTS = 1 << 6,
    SHOW_MEMORY = 1 << 7,
    SHOW_CORE = 1 << 8,
    SHOW_FETCH = 1 << 9,
    SHOW_BRANCHES = 1 << 10,
    SHOW_FLOPS = 1 << 11,
};

/* One sentence with those figures of the chosen kinds that are known. */
const char *facts_describe(const struct facts *facts, unsigned evidence, struct pool *pool);
