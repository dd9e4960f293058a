/* The tuner on made-up machines. The figures that this prints are those of docs/replays.md. */
#include "base/util.h"
#include "support/replay.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { TRIALS = 200, ITERATIONS = 300 };

static const struct conditions NOISY = {.noise = 0.02};

/* Core and uncore fall to half their frequency. The arguments are the shares of the time that scale with
 * each; the rest waits for memory. */
static struct surface machine(double core_bound, double uncore_bound)
{
    struct surface surface = {.steps = {8, 6}};
    for (int i = 0; i < 8; i++)
        for (int j = 0; j < 6; j++) {
            double core = 1 - i / 14.0, uncore = 1 - j / 10.0;
            double seconds = 1 + core_bound * (1 / core - 1) + uncore_bound * (1 / uncore - 1);
            double watts = 45 + 40 * pow(core, 2.5) + 15 * uncore * uncore;
            surface.at[i][j] = (struct truth){seconds, seconds * watts};
        }
    return surface;
}

static void two_axes_under_all_conditions(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        struct conditions conditions;
        int iterations;
        double share;
    } CASES[] = {
        {"0.5% noise", {.noise = 0.005}, ITERATIONS, 0.8},
        {"2% noise", {.noise = 0.02}, ITERATIONS, 0.75},
        {"5% noise", {.noise = 0.05}, ITERATIONS, 0.6},
        {"5% noise, 1000 times", {.noise = 0.05}, 1000, 0.7},
        {"2% noise, 30 times", {.noise = 0.02}, 30, 0.3},
        {"5% outliers", {.noise = 0.02, .outliers = 0.05}, ITERATIONS, 0.75},
        {"drift of 15%", {.noise = 0.02, .drift = 0.15 / ITERATIONS}, ITERATIONS, 0.75},
        {"random walk", {.noise = 0.02, .walk = 0.002}, ITERATIONS, 0.75},
    };
    for (size_t c = 0; c < COUNT_OF(CASES); c++) {
        struct score score = {0};
        uint64_t machines = 1, seed = 2;
        for (int i = 0; i < TRIALS; i++) {
            double core_bound = pow(seeded_uniform(&machines), 2);
            struct surface surface = machine(core_bound, (1 - core_bound) * 0.5 * seeded_uniform(&machines));
            score_tuner(&score, &surface, CASES[c].conditions, CASES[c].iterations, &seed);
        }
        print_score(CASES[c].name, &score);
        assert_true(score.saving >= CASES[c].share * score.possible);
        assert_true(score.choice_within >= 0.95 * TRIALS);
        assert_true(least_coverage(&score) >= 0.93);
        assert_true(score.restarts <= 0.05 * TRIALS);
    }
}

/* Another family, on a finer grid: computing and memory traffic overlap, so time has a knee. */
static struct surface overlapping_machine(uint64_t *seed)
{
    double compute = 0.2 + seeded_uniform(seed), traffic = 0.2 + seeded_uniform(seed);
    double idle = 20 + 60 * seeded_uniform(seed);
    struct surface surface = {.steps = {12, 10}};
    for (int i = 0; i < 12; i++)
        for (int j = 0; j < 10; j++) {
            double core = 1 - i * 0.055, uncore = 1 - j * 0.06;
            double seconds = pow(pow(compute / core, 6) + pow(traffic / fmin(1, uncore * 1.25), 6), 1 / 6.0);
            surface.at[i][j] = (struct truth){seconds, seconds * (idle + 60 * pow(core, 3) + 25 * uncore)};
        }
    return surface;
}

static void machines_with_a_knee(void **state)
{
    (void)state;
    static const double NOISES[] = {0.005, 0.02, 0.05};
    for (size_t n = 0; n < COUNT_OF(NOISES); n++) {
        struct score score = {0};
        uint64_t machines = 3, seed = 4;
        for (int i = 0; i < TRIALS; i++) {
            struct surface surface = overlapping_machine(&machines);
            score_tuner(&score, &surface, (struct conditions){.noise = NOISES[n]}, ITERATIONS, &seed);
        }
        char name[64];
        snprintf(name, sizeof name, "knee, %g%% noise", 100 * NOISES[n]);
        print_score(name, &score);
        assert_true(score.saving >= 0.6 * score.possible);
        assert_true(score.choice_within >= 0.93 * TRIALS);
        assert_true(least_coverage(&score) >= 0.93);
    }
}

static void stays_at_the_default_where_settings_do_nothing(void **state)
{
    (void)state;
    struct surface surface = {.steps = {8, 1}};
    for (int i = 0; i < 8; i++)
        surface.at[i][0] = (struct truth){1, 100};
    struct score score = {0};
    uint64_t seed = 1;
    for (int i = 0; i < TRIALS; i++)
        score_tuner(&score, &surface, NOISY, ITERATIONS, &seed);
    print_score("no effect", &score);
    assert_true(score.at_default >= 0.93 * TRIALS);
    assert_true(least_coverage(&score) >= 0.95);
}

/* The second workload is compute-bound. If `hidden`, it looks just like the first at the chosen setting. */
static void check_change(bool hidden)
{
    int noticed = 0, covered = 0;
    uint64_t seed = 1;
    for (int trial = 0; trial < TRIALS; trial++) {
        struct surface first = machine(0.02, 0.3), second = machine(1, 0);
        struct tuner *tuner = open_tuner(&first, TUNER_ENERGY, BOUND);
        double seconds = drive(tuner, &first, NOISY, ITERATIONS, &seed).seconds;
        struct tuner_setting old = tuner_result(tuner).choice;
        double scale =
            first.at[old.step[0]][old.step[1]].seconds / second.at[old.step[0]][old.step[1]].seconds;
        for (int i = 0; hidden && i < 8 * 6; i++) {
            second.at[i / 6][i % 6].seconds *= scale;
            second.at[i / 6][i % 6].joules *= scale;
        }
        seconds += drive(tuner, &second, NOISY, ITERATIONS, &seed).seconds;
        struct tuner_result result = tuner_result(tuner);
        tuner_close(tuner);
        noticed += old.step[0] >= 5 && result.restarts >= 1 && result.choice.step[0] == 0;
        covered += covers(result.run.slowdown, seconds / ITERATIONS / (1 + second.at[0][0].seconds) - 1);
    }
    printf("%s change: followed in %d of %d, run's slowdown covered in %d\n", hidden ? "hidden" : "plain",
           noticed, TRIALS, covered);
    assert_true(noticed >= 0.95 * TRIALS);
    assert_true(covered >= 0.93 * TRIALS);
}

static void follows_a_change_of_workload(void **state)
{
    (void)state;
    check_change(false);
    check_change(true);
}

/* The lowest step was nearly free, and then takes 2.5 times as long. The default may change too. */
static void a_setting_that_becomes_much_slower_is_left(void **state)
{
    (void)state;
    for (int scale = 1; scale <= 2; scale++) {
        struct surface first = {{3, 1}, {{{1, 50}}, {{1.01, 40}}, {{1.03, 34}}}}, second = first;
        for (int i = 0; i < 3; i++) {
            double seconds = scale / (1 - 0.3 * i);
            second.at[i][0] = (struct truth){seconds, seconds * first.at[i][0].joules};
        }
        int within = 0, covered = 0;
        uint64_t seed = 1;
        for (int trial = 0; trial < TRIALS; trial++) {
            struct tuner *tuner = open_tuner(&first, TUNER_ENERGY, BOUND);
            double seconds = drive(tuner, &first, NOISY, 70, &seed).seconds;
            seconds += drive(tuner, &second, NOISY, 70, &seed).seconds;
            double slowdown = seconds / 70 / (1 + scale) - 1;
            within += slowdown <= BOUND + 0.01;
            covered += covers(tuner_result(tuner).run.slowdown, slowdown);
            tuner_close(tuner);
        }
        printf("much slower: within a point of the bound in %d of %d, covered in %d\n", within, TRIALS,
               covered);
        assert_true(within >= 0.95 * TRIALS);
        assert_true(covered >= 0.93 * TRIALS);
    }
}

static void the_goal_and_the_bound_decide(void **state)
{
    (void)state;
    struct surface surface = {{4, 1}, {{{1, 100}}, {{1.02, 90}}, {{1.2, 80}}, {{1.6, 85}}}};
    static const struct {
        enum tuner_goal goal;
        double bound;
        unsigned step;
    } CASES[] = {
        {TUNER_ENERGY, 0, 0}, {TUNER_ENERGY, 0.05, 1}, {TUNER_ENERGY, 1, 2}, {TUNER_ENERGY_DELAY, 1, 1}};
    for (size_t c = 0; c < COUNT_OF(CASES); c++) {
        uint64_t seed = 1;
        struct tuner *tuner = open_tuner(&surface, CASES[c].goal, CASES[c].bound);
        drive(tuner, &surface, (struct conditions){0}, 100000, &seed);
        struct tuner_result result = tuner_result(tuner);
        tuner_close(tuner);
        assert_true(result.settled);
        assert_int_equal(result.choice.step[0], CASES[c].step);
        assert_true(result.iterations_at_choice > 98000);
        assert_true(fabs(result.chosen.saving.value - (1 - surface.at[CASES[c].step][0].joules / 100)) <
                    1e-6);
    }
}

static void imposed_settings_and_bad_input(void **state)
{
    (void)state;
    struct tuner *tuner;
    assert_int_equal(tuner_open(&tuner, &(struct tuner_options){.steps = {TUNER_MAX_STEPS + 1}}), -EINVAL);
    assert_int_equal(tuner_open(&tuner, &(struct tuner_options){.max_slowdown = NAN}), -EINVAL);
    assert_int_equal(tuner_open(&tuner, &(struct tuner_options){.steps = {16, 16}}), 0);
    assert_true(isnan(tuner_result(tuner).run.saving.value));
    struct tuner_setting base = {{0, 0}};
    assert_false(tuner_observe(tuner, (struct tuner_setting){{16, 0}}, 1, 1));
    assert_false(tuner_observe(tuner, base, 0, 1));
    assert_false(tuner_observe(tuner, base, 1, NAN));
    assert_false(tuner_observe(tuner, base, INFINITY, 1));
    for (unsigned i = 1; i < 256; i++)
        tuner_observe(tuner, (struct tuner_setting){{i / 16, i % 16}}, 1, 1);
    assert_true(isinf(tuner_result(tuner).run.slowdown.high));
    assert_true(tuner_observe(tuner, base, 1, 1));
    assert_true(isfinite(tuner_result(tuner).run.slowdown.high));
    tuner_close(tuner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_axes_under_all_conditions),
        cmocka_unit_test(machines_with_a_knee),
        cmocka_unit_test(stays_at_the_default_where_settings_do_nothing),
        cmocka_unit_test(follows_a_change_of_workload),
        cmocka_unit_test(a_setting_that_becomes_much_slower_is_left),
        cmocka_unit_test(the_goal_and_the_bound_decide),
        cmocka_unit_test(imposed_settings_and_bad_input),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
