#include "analysis/search.h"
#include "base/util.h"
#include "support/replay.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { TRIALS = 100, POINTS = 16 * 4 * 12, BUDGET = POINTS / 8 };

/* Threads, an allocator, and a frequency. */
static const struct search_axis AXES[] = {{16, true}, {4, false}, {12, true}};

/* The best point is inside the grid, and one in ten fails. Returns the time of a point that did not. */
static double make_grid(struct truth *grid, uint64_t seed)
{
    double contention = 0.002 + 0.01 * seeded_uniform(&seed), core_bound = seeded_uniform(&seed),
           allocator[4];
    for (int i = 0; i < 4; i++)
        allocator[i] = 1 + 0.2 * seeded_uniform(&seed);
    double fastest = INFINITY;
    for (int i = 0; i < POINTS; i++) {
        int threads = i / (4 * 12) + 1;
        double frequency = 1 - i % 12 * 0.05;
        double seconds = (1.0 / threads + contention * threads) * allocator[i / 12 % 4] *
                         (1 + core_bound * (1 / frequency - 1));
        grid[i] = (struct truth){seconds, seconds * (30 + 8 * threads * pow(frequency, 2.5))};
        if (seeded_uniform(&seed) < 0.1)
            grid[i] = (struct truth){NAN, NAN};
        fastest = fmin(fastest, grid[i].seconds);
    }
    return fastest;
}

/* How much more energy the best of the tried points takes than the best of all, within the bound. */
static double excess_of_tried(const struct search_options *options, const struct truth *grid)
{
    struct search *search;
    assert_int_equal(search_open(&search, options), 0);
    double max_seconds = options->max_seconds > 0 ? options->max_seconds : INFINITY;
    double tried = INFINITY, least = INFINITY;
    for (size_t point; search_next(search, &point);) {
        search_observe(search, point, grid[point].seconds, grid[point].joules);
        if (grid[point].seconds <= max_seconds)
            tried = fmin(tried, grid[point].joules);
    }
    search_close(search);
    for (size_t point = 0; point < POINTS; point++)
        if (grid[point].seconds <= max_seconds)
            least = fmin(least, grid[point].joules);
    return tried / least - 1;
}

static void finds_the_best_within_a_bound_among_failures(void **state)
{
    (void)state;
    for (int bounded = 0; bounded <= 1; bounded++) {
        int close = 0;
        for (uint64_t seed = 0; seed < TRIALS; seed++) {
            struct truth grid[POINTS];
            double max_seconds = make_grid(grid, seed) * 1.1 * bounded;
            struct search_options options = {AXES, 3, BUDGET, SEARCH_ENERGY, max_seconds, seed};
            close += excess_of_tried(&options, grid) <= 0.02;
        }
        printf("%s bound: within 2%% in %d of %d\n", bounded ? "with a" : "with no", close, TRIALS);
        assert_true(close >= 0.9 * TRIALS);
    }
}

static void resumes_from_its_observations_and_tries_each_point_once(void **state)
{
    (void)state;
    struct truth grid[POINTS];
    make_grid(grid, 1);
    struct search_options options = {AXES, 3, POINTS + 1, SEARCH_ENERGY_DELAY, 0, 7};
    struct search *search;
    assert_int_equal(search_open(&search, &options), 0);
    size_t order[POINTS], count = 0, point;
    bool seen[POINTS] = {0};
    while (search_next(search, &point)) {
        assert_false(seen[point]);
        seen[point] = true;
        order[count++] = point;
        search_observe(search, point, grid[point].seconds, grid[point].joules);
    }
    search_close(search);
    assert_int_equal(count, POINTS);
    for (size_t stop = 0; stop < count; stop += 13) {
        assert_int_equal(search_open(&search, &options), 0);
        for (size_t i = 0; i < stop; i++)
            search_observe(search, order[i], grid[order[i]].seconds, grid[order[i]].joules);
        assert_true(search_next(search, &point));
        assert_int_equal(point, order[stop]);
        search_close(search);
    }
}

static void goals_differ_and_time_needs_no_energy(void **state)
{
    (void)state;
    /* On the diagonal of a square, so the row of the next point tells which was best. */
    static const struct search_axis SQUARE[] = {{3, true}, {3, true}};
    static const struct truth DIAGONAL[] = {{4, 1}, {2, 1.5}, {1, NAN}};
    for (enum search_goal goal = SEARCH_ENERGY; goal <= SEARCH_TIME; goal++) {
        struct search *search;
        size_t next;
        assert_int_equal(search_open(&search, &(struct search_options){SQUARE, 2, 4, goal, 0, 0}), 0);
        for (size_t i = 0; i < COUNT_OF(DIAGONAL); i++)
            search_observe(search, 4 * i, DIAGONAL[i].seconds, DIAGONAL[i].joules);
        assert_true(search_next(search, &next));
        assert_int_equal(next / 3, goal);
        search_close(search);
    }
}

static void refuses_what_is_past_its_limits(void **state)
{
    (void)state;
    static const struct search_axis VAST[] = {{SEARCH_MAX_POINTS, true}, {SIZE_MAX, true}},
                                    EMPTY[] = {{0, true}};
    struct search *search;
    assert_int_equal(search_open(&search, &(struct search_options){VAST, 2, .budget = 1}), -E2BIG);
    assert_int_equal(search_open(&search, &(struct search_options){VAST, 1, .budget = 20000}), -E2BIG);
    assert_int_equal(search_open(&search, &(struct search_options){EMPTY, 1, .budget = 1}), -EINVAL);
    assert_int_equal(search_open(&search, &(struct search_options){AXES, 1, .budget = 0}), -EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_best_within_a_bound_among_failures),
        cmocka_unit_test(resumes_from_its_observations_and_tries_each_point_once),
        cmocka_unit_test(goals_differ_and_time_needs_no_energy),
        cmocka_unit_test(refuses_what_is_past_its_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
