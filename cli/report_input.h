/* What `report` reads: records or perf stat's output, with the metrics that were asked for. */
#pragma once

#include "command.h"
#include "report/summary.h"

/* Leaves the summary finished. Returns 0, or an error from fail(). */
int report_read(struct summary *summary, const struct arguments *arguments);
