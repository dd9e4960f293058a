/* An event's name as perf prints it, taken apart. */
#pragma once

#include "base/pool.h"

struct event_name {
    const char *pmu;   /* "" for the core PMU of a machine that has one kind of core */
    const char *body;  /* a name or terms; in lower case, but a generic event by its main name */
    const char *modes; /* those modifiers that change what is counted, in a fixed order */
    bool is_software, is_clock, needs_kernel;
};

struct event_name event_name_parse(const char *printed, struct pool *pool);
/* The name that `run -e` would take for it. */
const char *event_name_join(const struct event_name *name, struct pool *pool);
