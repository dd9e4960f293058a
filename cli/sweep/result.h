/* What the runs in a log amount to. Nothing here runs anything or touches the machine. */
#pragma once

#include "control/settings.h"
#include "sweep/log.h"

enum { MOST_CANDIDATES = 4, MOST_FINALISTS = 6 };

struct point_result {
    struct cost least, most; /* of its runs */
    const char *failure;
    struct scaling scaling; /* NaN without an axis of threads */
};

struct region_result {
    const char *name;
    struct cost *costs; /* medians, for each point */
    size_t best;        /* or NO_CHOICE */
    bool is_too_short;
};

/* A setting that looked best, and how it did in fresh pairs with the default. */
struct candidate {
    size_t point; /* NO_CHOICE for the regions' own choices */
    const char *label;
    size_t pairs;
    struct interval ratios[COUNT_OF(goal_names)];
    enum tradeoff_verdict verdict;
    const char *failure;
};

enum sweep_outcome { SWEEP_INCOMPLETE, SWEEP_BETTER, SWEEP_NOTHING_BETTER, SWEEP_UNAVAILABLE };

struct sweep_result {
    struct pool pool;
    const struct sweep_grid *grid;
    const struct sweep_log *log;
    struct aim aim; /* with the goal that was used */

    struct cost *costs; /* medians, for each point */
    struct point_result *points;
    bool *on_front;
    size_t tried; /* points of the grid */
    bool has_all_runs, has_energy;
    const struct trial *energy_doubt; /* the run whose energy is worth least; NULL without runs */
    size_t threads_axis;              /* or NO_CHOICE */
    struct region_result *regions;
    size_t region_count;

    size_t finalists[MOST_FINALISTS]; /* the points that a search is to run once more */
    size_t finalist_count;

    struct candidate candidates[MOST_CANDIDATES];
    size_t candidate_count;
    enum sweep_outcome outcome;
    const struct candidate *pending, *best; /* the one that needs another pair; the one that was confirmed */
};

/* The goal that can be pursued, once the default has run. */
enum search_goal goal_in_reach(const struct aim *aim, struct cost of_default);

/* How many runs a search has for its finalists, after the rounds. */
size_t run_off_length(const struct sweep_grid *grid);

/* These return 0, or an error from fail(). */
int result_summarise(struct sweep_result *result, const struct sweep_grid *grid, const struct sweep_log *log,
                     const struct aim *aim);
/* After that, and again after each new pair. */
int result_judge(struct sweep_result *result);
/* With the fixed ones. A NULL candidate is the default. */
int result_settings(const struct sweep_result *result, const struct candidate *candidate,
                    struct settings *settings);
/* What the best rests on and no run can show, where it changes a parameter; or NULL. */
const char *result_condition(const struct sweep_result *result, struct pool *pool);
/* The point whose parameters a candidate runs with. */
size_t result_point(const struct sweep_result *result, const struct candidate *candidate);

void sweep_text(const void *sweep_result, struct text *out);
void sweep_json(const void *sweep_result, struct text *out);
void sweep_csv(const void *sweep_result, struct text *out);
