#include "analysis/tradeoff.h"

#include "base/error.h"

#include <math.h>
#include <stdlib.h>

double cost_for_goal(struct cost cost, enum search_goal goal)
{
    if (goal == SEARCH_TIME)
        return cost.seconds;
    return goal == SEARCH_ENERGY ? cost.joules : cost.joules * cost.seconds;
}

struct ranked {
    struct cost cost;
    size_t index;
};

static int by_time_then_energy(const void *left, const void *right)
{
    struct cost a = ((const struct ranked *)left)->cost, b = ((const struct ranked *)right)->cost;
    if (a.seconds != b.seconds)
        return a.seconds < b.seconds ? -1 : 1;
    return (a.joules > b.joules) - (a.joules < b.joules);
}

int tradeoff_front(const struct cost *costs, size_t count, bool *on_front)
{
    struct ranked *ranks = malloc((count + 1) * sizeof(*ranks));
    if (!ranks)
        return fail_no_memory();
    size_t known = 0;
    for (size_t i = 0; i < count; i++) {
        on_front[i] = false;
        if (!isnan(costs[i].seconds) && !isnan(costs[i].joules))
            ranks[known++] = (struct ranked){costs[i], i};
    }
    qsort(ranks, known, sizeof(*ranks), by_time_then_energy);
    struct cost last = {NAN, INFINITY};
    for (size_t i = 0; i < known; i++) {
        struct cost cost = ranks[i].cost;
        if (cost.joules < last.joules || (cost.joules == last.joules && cost.seconds == last.seconds)) {
            on_front[ranks[i].index] = true;
            last = cost;
        }
    }
    free(ranks);
    return 0;
}

size_t tradeoff_best(const struct cost *costs, size_t count, struct cost reference, enum search_goal goal,
                     double max_seconds, double least_saving)
{
    size_t best = NO_CHOICE;
    double least = cost_for_goal(reference, goal) * (1 - least_saving);
    for (size_t i = 0; i < count; i++) {
        double value = cost_for_goal(costs[i], goal);
        if (costs[i].seconds <= max_seconds && value < least) {
            least = value;
            best = i;
        }
    }
    return best;
}

enum tradeoff_verdict tradeoff_judge(struct interval goal_ratio, struct interval time_ratio,
                                     double max_slowdown)
{
    if (time_ratio.low > 1 + max_slowdown)
        return TRADEOFF_TOO_SLOW;
    if (goal_ratio.low >= 1)
        return TRADEOFF_NO_SAVING;
    return goal_ratio.high < 1 && time_ratio.high <= 1 + max_slowdown ? TRADEOFF_BETTER : TRADEOFF_UNCLEAR;
}

struct scaling strong_scaling(double base_threads, double base_seconds, double threads, double seconds)
{
    double speedup = base_seconds / seconds;
    return (struct scaling){speedup, speedup * base_threads / threads};
}
