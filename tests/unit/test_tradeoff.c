#include "analysis/tradeoff.h"
#include "base/util.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static const struct cost COSTS[] = {{10, 100}, {10.4, 90}, {12, 80}, {20, 79}, {8, 130},
                                    {13, 85},  {NAN, NAN}, {7, NAN}, {12, 80}, {10, 101}};

static void front_of_known_costs(void **state)
{
    (void)state;
    const bool expected[] = {true, true, true, true, true, false, false, false, true, false};
    bool found[COUNT_OF(COSTS)];
    assert_int_equal(tradeoff_front(COSTS, COUNT_OF(COSTS), found), 0);
    assert_memory_equal(found, expected, sizeof(found));
}

static void front_agrees_with_its_definition(void **state)
{
    (void)state;
    enum { COUNT = 30 };
    unsigned short seed[3] = {1, 2, 3};
    for (int trial = 0; trial < 200; trial++) {
        struct cost costs[COUNT];
        bool found[COUNT];
        for (size_t i = 0; i < COUNT; i++)
            costs[i] = (struct cost){(double)(nrand48(seed) % 9), (double)(nrand48(seed) % 9)};
        assert_int_equal(tradeoff_front(costs, COUNT, found), 0);
        for (size_t i = 0; i < COUNT; i++) {
            bool beaten = false;
            for (size_t j = 0; j < COUNT; j++)
                beaten |= costs[j].seconds <= costs[i].seconds && costs[j].joules <= costs[i].joules &&
                          costs[j].seconds + costs[j].joules < costs[i].seconds + costs[i].joules;
            assert_int_equal(found[i], !beaten);
        }
    }
}

static size_t best(enum search_goal goal, double max_seconds, double least_saving)
{
    return tradeoff_best(COSTS, COUNT_OF(COSTS), COSTS[0], goal, max_seconds, least_saving);
}

static void best_keeps_to_the_goal_and_the_bound(void **state)
{
    (void)state;
    assert_int_equal(best(SEARCH_ENERGY, 10.5, 0.01), 1);
    assert_int_equal(best(SEARCH_ENERGY, 12, 0.01), 2);
    assert_int_equal(best(SEARCH_ENERGY, INFINITY, 0.01), 3);
    assert_int_equal(best(SEARCH_ENERGY_DELAY, INFINITY, 0.01), 1);
    assert_int_equal(best(SEARCH_TIME, 10, 0.01), 7);
    assert_int_equal(best(SEARCH_ENERGY, 10, 0.01), NO_CHOICE);
    assert_int_equal(best(SEARCH_ENERGY, 10.5, 0.11), NO_CHOICE);
    assert_int_equal(tradeoff_best(COSTS, COUNT_OF(COSTS), COSTS[7], SEARCH_ENERGY, 99, 0), NO_CHOICE);
}

static void only_a_sure_saving_within_the_bound_is_better(void **state)
{
    (void)state;
    const struct interval saves = {0.8, 0.7, 0.9}, may_save = {0.9, 0.8, 1.01}, loses = {1.1, 1, 1.2};
    const struct interval quick = {1.02, 1, 1.05}, may_be_slow = {1.02, 1, 1.06}, slow = {1.1, 1.06, 1.2};
    assert_int_equal(tradeoff_judge(saves, quick, 0.05), TRADEOFF_BETTER);
    assert_int_equal(tradeoff_judge(may_save, quick, 0.05), TRADEOFF_UNCLEAR);
    assert_int_equal(tradeoff_judge(saves, may_be_slow, 0.05), TRADEOFF_UNCLEAR);
    assert_int_equal(tradeoff_judge(saves, slow, 0.05), TRADEOFF_TOO_SLOW);
    assert_int_equal(tradeoff_judge(loses, quick, 0.05), TRADEOFF_NO_SAVING);
    assert_int_equal(tradeoff_judge((struct interval){NAN, 0, INFINITY}, quick, 0.05), TRADEOFF_UNCLEAR);
}

static void scaling_counts_from_the_fewest_threads(void **state)
{
    (void)state;
    struct scaling scaling = strong_scaling(2, 12, 8, 4);
    assert_true(scaling.speedup == 3 && scaling.efficiency == 0.75);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(front_of_known_costs),
        cmocka_unit_test(front_agrees_with_its_definition),
        cmocka_unit_test(best_keeps_to_the_goal_and_the_bound),
        cmocka_unit_test(only_a_sure_saving_within_the_bound_is_better),
        cmocka_unit_test(scaling_counts_from_the_fewest_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
