/* Runs the commands in rounds, until the answer is clear or the budget is spent. */
#pragma once

#include "compare/measure.h"
#include "compare/samples.h"

/*
 * An interrupt is no error: comparison->stopped tells. For a command that failed, `output` gets the end of
 * what it wrote. Returns 0, or an error from fail().
 */
int rounds_run(const struct plan *plan, struct measurer *measurer, struct samples *samples,
               struct text *output);
