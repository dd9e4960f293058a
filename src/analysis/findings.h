/* What bounds a command or a region, in plain words. docs/findings.md has the rules. */
#pragma once

#include "analysis/values.h"

/* Seconds. The kernel tells user from system time by ticks of up to 10 ms, so less is mostly chance. */
#define SHORTEST_JUDGED_TIME 0.1

enum finding_scope {
    FINDING_OF_TASK, /* a command or process, or a region with its threads' times added up */
    FINDING_OF_CPUS, /* whatever ran on some CPUs, whose idle time is nobody's waiting */
};

struct finding {
    const char *bound; /* a keyword that stays the same from release to release */
    const char *verdict, *evidence, *advice;
};

/* False where the evidence is weak. The sentences are constants or live in `pool`. */
bool finding_make(struct finding *finding, const struct erg_values *values, enum finding_scope scope,
                  struct pool *pool);
