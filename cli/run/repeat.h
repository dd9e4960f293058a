/*
 * --repeat-to-fit. The first pass is the run itself: it gives time, energy, calls and the first set of
 * counters. Each later pass repeats the command for one more set, of the command's counters or of its
 * regions'.
 */
#pragma once

#include "run/recorder.h"
#include "sources/perf/passes.h"

/* A zeroed struct does nothing. */
struct repeat {
    struct pool pool;
    struct perf_sets sets;
    const struct channel *wanted; /* indexed like the meter's channels, as they were selected */
    off_t input_start;            /* of standard input; negative where it cannot go back */
    struct snapshot regions;      /* the first pass's regions, with the later passes' counters */
};

/* These return 0, or an error from fail(). */

/* Between the meter's selection and its opening: holds back the counters of later passes. */
int repeat_plan(struct repeat *repeat, struct meter *meter, const struct target *target);
/* After recorder_gather. `subject` takes the status of a pass that fails, and that pass is the last. */
int repeat_passes(struct repeat *repeat, struct recorder *recorder, struct subject *subject);
void repeat_free(struct repeat *repeat);
