/* One event goes by many names: perf's, the vendor's, an alias, its terms and its raw code. */
#pragma once

#include "metrics/table.h"

/* A string that is equal for all the names of one event on the table's CPU. It lives in the table's pool. */
const char *event_identity(const struct metric_table *table, const char *name);
