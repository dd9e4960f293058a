/* A table's events, which perf's sources count under the table's names. */
#pragma once

#include "core/catalog.h"
#include "metrics/file.h"

/* `modifiers` is "", or such as "u". Returns 0, or an error from fail() for a user's mistake. */
int table_event_add(struct catalog *catalog, const char *name, const struct definition *event,
                    const char *modifiers);

/* Disables a perf channel of the catalog if the kernel refuses it, which otherwise shows only on opening. */
void table_event_probe(struct catalog *catalog, const char *name);

/* For a generic event on one kind of core, such as cpu_core/cycles/, the channel that counts it on this
 * machine. Any other name stays. `context` is the catalog. */
const char *table_event_here(const char *name, void *context);
