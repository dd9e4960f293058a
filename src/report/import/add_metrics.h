/* Metrics over counts that were taken earlier: a record's, or perf's. */
#pragma once

#include "metrics/table.h"
#include "report/summary.h"

struct metrics_request {
    const struct metric_table *table;
    const char *absent, *absent_fix;       /* for an input that was not counted */
    const char *undefined, *undefined_fix; /* for a name that only other CPUs' tables have */
};

/* These come before summary_finish. `names` is a list as -m takes it. Returns 0, or an error from fail(). */
int summary_add_metrics(struct summary *summary, const struct metrics_request *request, const char *names);
/* Every metric whose inputs the summary has. */
void summary_add_possible_metrics(struct summary *summary, const struct metrics_request *request);
