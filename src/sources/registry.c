#include "core/source.h"

/* In order of preference: where two offer a channel of the same name, the first that can read it wins. */
#define SOURCES(X) X(wall_clock) X(rusage) X(perf) X(perf_shared) X(powercap) X(perf_power)

#define DECLARE(name) extern const struct source source_##name;
#define ADDRESS(name) &source_##name,

SOURCES(DECLARE)

const struct source *const source_registry[] = {SOURCES(ADDRESS) NULL};
