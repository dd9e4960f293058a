#include "analysis/statistics.h"
#include "base/util.h"
#include "support/seeded.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void quantiles_and_moments(void **state)
{
    (void)state;
    double values[] = {9, 2, 4, 5, 4, 7, 4, 5};
    assert_true(mean_of(values, 8) == 5);
    assert_float_equal(standard_deviation_of(values, 8), sqrt(32.0 / 7), 1e-6);
    sort_values(values, 8);
    assert_true(sorted_quantile(values, 8, 0) == 2 && sorted_quantile(values, 8, 1) == 9);
    assert_true(sorted_quantile(values, 8, 0.5) == 4.5 && sorted_quantile(values, 8, 0.75) == 5.5);
    assert_true(isnan(sorted_quantile(values, 0, 0.5)) && isnan(mean_of(values, 0)));
    assert_true(isnan(standard_deviation_of(values, 1)));
    assert_true(standard_deviation_of((double[]){0.1, 0.1, 0.1}, 3) == 0);
    assert_true(sorted_quantile((double[]){0, 1, INFINITY}, 3, 0.5) == 1);
}

static void k_best(void **state)
{
    (void)state;
    const double sorted[] = {100, 100.5, 100.9, 130};
    assert_true(sorted_k_best_agree(sorted, 4, 3, 0.01));
    assert_false(sorted_k_best_agree(sorted, 4, 3, 0.005));
    assert_false(sorted_k_best_agree(sorted, 4, 4, 0.01));
    assert_false(sorted_k_best_agree(sorted, 2, 3, 0.01));
}

static void student_matches_the_tables(void **state)
{
    (void)state;
    const double table[][3] = {{0.95, 1, 12.706},   {0.95, 2, 4.303},  {0.99, 4, 4.604},
                               {0.95, 10, 2.228},   {0.999, 5, 6.869}, {0.5, 30, 0.683},
                               {0.95, 1000, 1.962}, {0.9, 120, 1.658}, {0.95, INFINITY, 1.960},
                               {0.999, 1, 636.619}};
    for (size_t i = 0; i < COUNT_OF(table); i++)
        assert_float_equal(student_t(table[i][0], table[i][1]), table[i][2], 1e-3);
}

static void median_ranks_match_the_tables(void **state)
{
    (void)state;
    static double ranks[1000];
    for (size_t i = 0; i < COUNT_OF(ranks); i++)
        ranks[i] = i + 1.0;
    const size_t table[][3] = {{6, 1, 6}, {10, 2, 9}, {20, 6, 15}, {100, 40, 61}, {1000, 469, 532}};
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        struct interval median = sorted_median(ranks, table[i][0], 0.95);
        assert_int_equal(median.low, table[i][1]);
        assert_int_equal(median.high, table[i][2]);
    }
    struct interval few = sorted_median(ranks, 5, 0.95);
    assert_true(few.value == 3 && few.low == -INFINITY && few.high == INFINITY);
}

/* Of 40 values the ranks 14 and 27 cover 96.2%, however heavy the tail. */
static void median_covers_a_skewed_heavy_tail(void **state)
{
    (void)state;
    uint64_t seed = 1;
    int covered = 0;
    for (int trial = 0; trial < 2000; trial++) {
        double values[40];
        for (size_t i = 0; i < 40; i++)
            values[i] = 1 / seeded_uniform(&seed);
        sort_values(values, 40);
        struct interval median = sorted_median(values, 40, 0.95);
        covered += median.low <= 2 && 2 <= median.high;
    }
    assert_in_range(covered, 1900, 1950);
}

static void a_line_ignores_wild_points(void **state)
{
    (void)state;
    double x[] = {1, 2, 3, 4, 5, 6, 7, 8, 8};
    double y[] = {10, 13, 16, 900, 22, 25, 28, 31, 31};
    struct fitted_line line;
    assert_int_equal(fit_line(x, y, 9, 0.95, &line), 0);
    assert_true(line.slope.value == 3 && line.intercept == 7);
    assert_int_equal(fit_line(x, y, 4, 0.95, &line), 0);
    assert_true(isinf(line.slope.low) && isinf(line.slope.high));
    assert_int_equal(fit_line(x + 7, y + 7, 2, 0.95, &line), -EINVAL);
    assert_int_equal(fit_line(x, y, LINE_MAX_POINTS + 1, 0.95, &line), -E2BIG);
}

static void a_slope_is_covered(void **state)
{
    (void)state;
    uint64_t seed = 2;
    const size_t counts[] = {5, 8, 20};
    for (size_t c = 0; c < COUNT_OF(counts); c++) {
        int covered = 0;
        for (int trial = 0; trial < 3000; trial++) {
            double x[20], y[20];
            for (size_t i = 0; i < counts[c]; i++) {
                x[i] = i;
                y[i] = 5 + 2 * x[i] + seeded_normal(&seed);
                y[i] += seeded_uniform(&seed) < 0.1 ? 100 : 0;
            }
            struct fitted_line line;
            assert_int_equal(fit_line(x, y, counts[c], 0.95, &line), 0);
            covered += line.slope.low <= 2 && 2 <= line.slope.high;
        }
        assert_in_range(covered, 2830, 2970);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantiles_and_moments),
        cmocka_unit_test(k_best),
        cmocka_unit_test(student_matches_the_tables),
        cmocka_unit_test(median_ranks_match_the_tables),
        cmocka_unit_test(median_covers_a_skewed_heavy_tail),
        cmocka_unit_test(a_line_ignores_wild_points),
        cmocka_unit_test(a_slope_is_covered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
