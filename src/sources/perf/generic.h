/* The event names that perf has on every machine: hardware, cache and software. */
#pragma once

#include "sources/perf/event.h"

struct perf_generic {
    const char *name, *alias;
    uint32_t type;
    enum perf_nature nature;
    uint64_t config;
    const char *about;
    const char *arm_event; /* the same in an Arm PMU's sysfs folder, or NULL */
};

/* Each event by its main name, which may come from `pool`. False past the end. */
bool perf_generic_at(size_t index, struct perf_generic *generic, struct pool *pool);
bool perf_generic_find(const char *name, struct perf_generic *generic);

/* Fills in a hardware or cache event for code->pmu. */
void perf_generic_encode(const struct perf_generic *generic, struct perf_code *code);
