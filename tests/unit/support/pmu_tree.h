/* A sysroot with made-up PMUs, and a catalog of it. */
#pragma once

#include "core/catalog.h"

/* cmocka set-up and tear-down. */
int pmu_tree_create(void **state);
int pmu_tree_remove(void **state);

/* Creates folders on the way. A path that does not start with / is inside the PMUs' folder. */
void pmu_tree_write(const char *path, const char *format, ...) PRINTF_LIKE(2, 3);
/* A PMU with the field `event` in config:0-7. `cpus_file` is "cpus", "cpumask" or NULL. */
void pmu_tree_add(const char *name, unsigned type, const char *cpus_file, const char *cpus);

/* Lasts until tear-down. */
struct catalog *pmu_tree_catalog(void);
/* A copy that a source may change. Fails the test for an unknown name. */
struct channel *pmu_tree_channel(const char *name);
