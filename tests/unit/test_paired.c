/* Ratios on simulated machines. The rates that this prints are those of docs/statistics.md. */
#include "analysis/paired.h"
#include "base/util.h"
#include "support/seeded.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { TRIALS = 1000 };

/* All as shares of a run's time. */
struct machine {
    const char *name;
    double jitter;
    double drift;      /* a step of a random walk with each run, and a tenth of that steadily upwards */
    double outliers;   /* the chance of a run with no bound on its mean time */
    double bursts;     /* the chance that ten or so runs begin that take 1.3 to 1.7 times as long */
    double first_pays; /* the first of a round, as for a cold cache */
    double tick;       /* of the clock */
};

static const struct machine QUIET = {"quiet", .jitter = 0.01};
static const struct machine MACHINES[] = {
    {"jitter", .jitter = 0.05},
    {"drift", .jitter = 0.03, .drift = 0.02},
    {"outliers", .jitter = 0.03, .outliers = 0.1},
    {"bursts", .jitter = 0.03, .bursts = 0.03},
    {"all", .jitter = 0.03, .drift = 0.02, .outliers = 0.1, .bursts = 0.03, .first_pays = 0.02},
    {"ticks", .jitter = 0.05, .tick = 0.04},
};

struct trial {
    const struct machine *machine;
    uint64_t *seed;
    double level;
    bool in_burst;
};

static double run_once(struct trial *trial, double work, bool is_first)
{
    const struct machine *machine = trial->machine;
    if (machine->drift > 0)
        trial->level += machine->drift * (0.1 + seeded_normal(trial->seed));
    double time = work * exp(trial->level + machine->jitter * seeded_normal(trial->seed));
    trial->in_burst ^= seeded_uniform(trial->seed) < (trial->in_burst ? 0.1 : machine->bursts);
    if (trial->in_burst)
        time *= 1.3 + 0.4 * seeded_uniform(trial->seed);
    if (seeded_uniform(trial->seed) < machine->outliers)
        time /= seeded_uniform(trial->seed);
    time *= 1 + is_first * machine->first_pays;
    return machine->tick > 0 ? machine->tick * round(time / machine->tick) : time;
}

struct outcome {
    int missed; /* trials in which any interval left out the true ratio */
    int found;  /* in which the goal was reached */
    double median_rounds;
};

/* Looks after every round. The goal is to see that B is costlier, or for equal work that it is within 5%. */
static struct outcome simulate(const struct machine *machine, double truth, size_t rounds, double confidence)
{
    uint64_t seed = 5;
    struct outcome outcome = {0};
    double needed[TRIALS];
    for (int t = 0; t < TRIALS; t++) {
        struct trial trial = {machine, &seed, 0, false};
        struct ratio_sequence sequence = {0};
        bool missed = false;
        needed[t] = INFINITY;
        for (size_t round = 1; round <= rounds && (truth == 1 || isinf(needed[t])); round++) {
            bool a_first = round % 2;
            double first = run_once(&trial, a_first ? 1 : truth, true);
            double second = run_once(&trial, a_first ? truth : 1, false);
            assert_int_equal(
                ratio_sequence_add(&sequence, a_first ? first : second, a_first ? second : first), 0);
            struct interval ratio = ratio_sequence_interval(&sequence, confidence);
            missed |= truth < ratio.low || ratio.high < truth;
            if (truth == 1 ? ratio.high <= 1.05 : ratio.low > 1)
                needed[t] = fmin(needed[t], round);
        }
        outcome.missed += missed;
        outcome.found += isfinite(needed[t]);
        ratio_sequence_free(&sequence);
    }
    sort_values(needed, TRIALS);
    outcome.median_rounds = sorted_quantile(needed, TRIALS, 0.5);
    return outcome;
}

static void looking_every_round_keeps_false_alarms_rare_and_finds_a_tenth_more(void **state)
{
    (void)state;
    for (size_t m = 0; m < COUNT_OF(MACHINES); m++) {
        struct outcome same = simulate(&MACHINES[m], 1, 150, 0.95);
        struct outcome more = simulate(&MACHINES[m], 1.1, 100, 0.95);
        print_message("%-8s of %d: %d false alarms, within 5%% after %g rounds; 10%% found in %d, after %g\n",
                      MACHINES[m].name, TRIALS, same.missed, same.median_rounds, more.found,
                      more.median_rounds);
        assert_in_range(same.missed, 0, 40);
        assert_true(same.median_rounds <= 80);
        assert_in_range(more.found, 950, TRIALS);
        assert_in_range(more.missed, 0, 40);
    }
}

static void slow_commands_get_an_answer_in_few_rounds(void **state)
{
    (void)state;
    struct outcome same = simulate(&QUIET, 1, 10, 0.95);
    struct outcome more = simulate(&QUIET, 1.1, 5, 0.95);
    print_message("quiet of %d: %d false alarms, %d within 5%% by round 10; 10%% found by round 5 in %d\n",
                  TRIALS, same.missed, same.found, more.found);
    assert_in_range(same.missed, 1, 30);
    assert_in_range(same.found, 950, TRIALS);
    assert_in_range(more.found, 950, TRIALS);
}

static void confidence_can_be_split(void **state)
{
    (void)state;
    assert_in_range(simulate(&MACHINES[0], 1, 40, split_confidence(0.95, 10)).missed, 0, TRIALS / 200);
}

static struct interval repeated(double a, double b, size_t count)
{
    struct ratio_sequence sequence = {0};
    for (size_t i = 0; i < count; i++)
        assert_int_equal(ratio_sequence_add(&sequence, a, b), 0);
    struct interval ratio = ratio_sequence_interval(&sequence, 0.95);
    ratio_sequence_free(&sequence);
    return ratio;
}

static void assert_interval(struct interval ratio, double value, double low, double high)
{
    const double found[] = {ratio.value, ratio.low, ratio.high};
    const double wanted[] = {value, low, high};
    for (size_t i = 0; i < 3; i++)
        if (found[i] != wanted[i] && !(fabs(found[i] - wanted[i]) < 1e-3))
            fail_msg("%g in [%g, %g], not %g in [%g, %g]", ratio.value, ratio.low, ratio.high, value, low,
                     high);
}

static void ties_and_zeros(void **state)
{
    (void)state;
    assert_interval(repeated(100, 110, 4), 1.1, 0, INFINITY);
    for (size_t count = SEQUENCE_MIN_PAIRS; count < 12; count++) {
        assert_interval(repeated(100, 110, count), 1.1, 1.1, 1.1);
        assert_interval(repeated(0, 0, count), 1, 1, 1);
    }
    assert_interval(repeated(0, 3, 7), INFINITY, 0, INFINITY);
    assert_interval(repeated(0, 3, 8), INFINITY, INFINITY, INFINITY);
    assert_interval(repeated(3, 0, 8), 0, 0, 0);
    assert_true(isnan(repeated(NAN, 1, 9).value));
}

/* Of 100 tosses, 101 times the chance of 33 heads is 0.023, and of 34 it is 0.046: either side of 3.6%. */
static void known_intervals(void **state)
{
    (void)state;
    double a[101], b[101];
    for (size_t i = 0; i < 100; i++) {
        a[i] = 2;
        b[i] = 2.0 * (i * 37 % 100 + 1);
    }
    a[100] = 1;
    b[100] = NAN;
    struct interval ratio;
    assert_int_equal(sequential_ratio(a, b, 101, 0.95, &ratio), 0);
    assert_interval(ratio, 50.5, 34, 67);
    assert_int_equal(paired_ratio(a, b, 101, 0.95, &ratio), 0);
    assert_interval(ratio, 50.5, 40, 61);
    const double powers[] = {exp(-0.1), 1, exp(0.1)};
    assert_int_equal(paired_ratio(a, powers, 3, 0.95, &ratio), 0);
    assert_interval(ratio, 0.5, 0.5 * exp(-0.4303 / sqrt(3)), 0.5 * exp(0.4303 / sqrt(3)));
    assert_int_equal(unpaired_ratio(powers, 3, powers, 3, 0.95, &ratio), 0);
    assert_interval(ratio, 1, exp(-0.2776 * sqrt(2.0 / 3)), exp(0.2776 * sqrt(2.0 / 3)));
    assert_int_equal(unpaired_ratio(powers, 3, a, 1, 0.95, &ratio), 0);
    assert_interval(ratio, 2, 0, INFINITY);
    assert_interval(ratio_of_intervals((struct interval){1, 0, 2}, (struct interval){8, 6, 9}), 8, 3,
                    INFINITY);
}

static void unpaired_samples_are_covered(void **state)
{
    (void)state;
    uint64_t seed = 3;
    const size_t counts[][2] = {{3, 3}, {5, 20}, {10, 10}, {30, 30}};
    for (size_t c = 0; c < COUNT_OF(counts); c++) {
        int covered = 0;
        for (int t = 0; t < TRIALS; t++) {
            struct trial trial = {&MACHINES[2], &seed, 0, false};
            double a[30], b[30];
            for (size_t i = 0; i < 30; i++) {
                a[i] = run_once(&trial, 1, false);
                b[i] = run_once(&trial, 1.2, false);
            }
            struct interval ratio;
            assert_int_equal(unpaired_ratio(a, counts[c][0], b, counts[c][1], 0.95, &ratio), 0);
            covered += ratio.low <= 1.2 && 1.2 <= ratio.high;
        }
        print_message("%zu and %zu unpaired, of %d: %d covered\n", counts[c][0], counts[c][1], TRIALS,
                      covered);
        assert_in_range(covered, 930, 998);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(looking_every_round_keeps_false_alarms_rare_and_finds_a_tenth_more),
        cmocka_unit_test(slow_commands_get_an_answer_in_few_rounds),
        cmocka_unit_test(confidence_can_be_split),
        cmocka_unit_test(ties_and_zeros),
        cmocka_unit_test(known_intervals),
        cmocka_unit_test(unpaired_samples_are_covered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
