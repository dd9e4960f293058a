/* Choosing among settings by their time and energy. docs/sweep.md gives the rules. */
#pragma once

#include "analysis/search.h"
#include "analysis/statistics.h"

/* NaN for what is not known. A setting that failed has neither. */
struct cost {
    double seconds, joules;
};

#define NO_COST ((struct cost){__builtin_nan(""), __builtin_nan("")})
#define NO_CHOICE SIZE_MAX

/* What the goal makes least: joules, joule-seconds or seconds. */
double cost_for_goal(struct cost cost, enum search_goal goal);

/* Marks the costs that no other beats in one of time and energy while matching it in the other. Returns 0 or
 * -ENOMEM. */
int tradeoff_front(const struct cost *costs, size_t count, bool *on_front);

/* The least for the goal among those that take at most `max_seconds` and save at least the share
 * `least_saving` of the reference; NO_CHOICE if there is none. */
size_t tradeoff_best(const struct cost *costs, size_t count, struct cost reference, enum search_goal goal,
                     double max_seconds, double least_saving);

enum tradeoff_verdict { TRADEOFF_UNCLEAR, TRADEOFF_BETTER, TRADEOFF_NO_SAVING, TRADEOFF_TOO_SLOW };

/* From the ratios to the default of what the goal makes least, and of time. */
enum tradeoff_verdict tradeoff_judge(struct interval goal_ratio, struct interval time_ratio,
                                     double max_slowdown);

struct scaling {
    double speedup, efficiency;
};

/* Against a run of the same work with `base_threads`. */
struct scaling strong_scaling(double base_threads, double base_seconds, double threads, double seconds);
