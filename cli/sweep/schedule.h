/* Takes the runs that a log still lacks, in shuffled order, and then the pairs that confirm the best. */
#pragma once

#include "sweep/result.h"
#include "sweep/runner.h"

/* Returns 0, also after an interrupt; or an error from fail(). Fills in the result. */
int schedule_run(struct runner *runner, struct sweep_log *log, const struct aim *aim, size_t warmup,
                 struct sweep_result *result);
