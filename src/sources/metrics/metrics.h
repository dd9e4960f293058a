/* This machine's table of metrics, as the source `metrics` loads it. */
#pragma once

#include "core/catalog.h"
#include "metrics/table.h"

/* Loads it once for the catalog, and checks users' definitions. Returns 0, or an error from fail(). */
int metrics_load(struct catalog *catalog, const struct metric_table **table);
