/* What the options ask of a comparison of commands. */
#pragma once

#include "compare/launcher.h"
#include "compare/result.h"

enum { MOST_SUBJECTS = 26, MOST_ROUNDS = 100000 };

enum step { STEP_PREPARE, STEP_COMMAND, STEP_CLEANUP, STEPS };

struct contender {
    const char *lines[STEPS]; /* NULL for none */
    struct job jobs[STEPS];
};

struct plan {
    struct contender contenders[MOST_SUBJECTS];
    size_t count;
    size_t warmup;
    size_t runs;            /* 0 to stop when the answer is clear */
    size_t least_rounds;    /* even beyond the budget */
    size_t rounds_in_doubt; /* the same, while there is no verdict */
    double budget, cooldown;
    bool has_pauses; /* something else happens between two runs */
};

/* Fills in the names, the judged channel and the limit. These return 0, or an error from fail(). */
int plan_comparison(struct comparison *comparison, const struct arguments *arguments);
/* Strings live in the comparison's pool. */
int plan_commands(struct plan *plan, struct comparison *comparison, const struct arguments *arguments);
