/* perf counts an event once for each group that needs it, and each group at other moments than the next. */
#pragma once

#include "metrics/table.h"
#include "report/import/counts.h"

/* Works each metric of a finished summary out again, with the copies that stand in its own group. */
void summary_use_own_groups(struct summary *summary, const struct imported_counts *counts,
                            const struct metric_table *table);
