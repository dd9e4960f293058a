/* Commands that are run alone and side by side, and what came of it. */
#pragma once

#include "analysis/statistics.h"
#include "command.h"
#include "compare/launcher.h"
#include "control/launch/launch.h"
#include "output.h"

enum { MOST_LANES = MOST_LAUNCHERS, MOST_ROUNDS = 10000 };

/* One quantity, measured both ways in every round. */
struct contrast {
    double *alone, *together; /* by round; NaN where it was not measured */
    struct interval alone_median, together_median, ratio;
    enum erg_status status;
    const char *reason, *fix;
};

struct lane {
    const char *line;
    struct job job;
    struct launch_plan plan;
    struct contrast time; /* of one run; together, while all the others keep running */
};

struct study {
    struct pool pool;
    struct lane *lanes;
    size_t count;
    size_t warmup, runs, rounds;
    bool interrupted;
    /* Of one run of each: one after another, and all started at once. */
    struct contrast time, energy;
    struct names notes;
};

static inline int lane_letter(size_t lane)
{
    return (int)('A' + lane);
}

void study_note(struct study *study, const char *format, ...) PRINTF_LIKE(2, 3);

/* These return 0, or an error from fail(). */
int study_plan(struct study *study, const struct arguments *arguments);
/* An interrupt is no error, and sets *interrupt. For a command that failed, `output` gets the end of its own.
 */
int study_run(struct study *study, const struct arguments *arguments, struct outputs *outputs, int *interrupt,
              struct text *output);

void study_text(const void *result, struct text *out);
void study_json(const void *result, struct text *out);
void study_csv(const void *result, struct text *out);
