/* What load.c needs of table.c. */
#pragma once

#include "metrics/table.h"

enum { TABLE_BUCKETS = 1024 };

struct definition *metric_table_slot(const struct metric_table *table, const char *name, bool group);
/* Replaces an earlier definition of the name, or adds to a group. */
void metric_table_define(struct metric_table *table, const struct definition *definition);
