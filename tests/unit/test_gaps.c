#include "analysis/gaps.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { MOST_GAPS = 100000, SIGHTINGS = 64, SEEDS = 20 };

#define DURATION 2.0
#define assert_near(value, expected, margin) assert_true(fabs((value) - (expected)) <= (margin))

static struct gap gaps[MOST_GAPS];
static double sightings[SIGHTINGS];

/* A machine whose true figures are known. Zero turns a part off. */
struct machine {
    double period, tick_cost;
    double host_period, host_cost; /* a hypervisor's ticks */
    double interrupts;             /* a second, at random, of up to 20 microseconds */
    double preempted, turn;        /* the chance that a tick gives the CPU away, and for how long */
};

static int by_start(const void *a, const void *b)
{
    double difference = ((const struct gap *)a)->start - ((const struct gap *)b)->start;
    return (difference > 0) - (difference < 0);
}

/* What falls within another gap cannot be seen. */
static size_t drop_hidden(size_t count)
{
    qsort(gaps, count, sizeof(*gaps), by_start);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (gaps[i].start + gaps[i].length < DURATION &&
            (!kept || gaps[i].start > gaps[kept - 1].start + gaps[kept - 1].length))
            gaps[kept++] = gaps[i];
    return kept;
}

static struct gap_trace simulate(struct machine machine, unsigned short seed)
{
    unsigned short state[3] = {1, seed, seed};
    size_t count = 0;
    double phase = erand48(state) * machine.period;
    for (int i = 0; machine.tick_cost > 0 && i < DURATION / machine.period; i++) {
        double length = machine.tick_cost * (0.8 + 0.4 * erand48(state));
        gaps[count++] = (struct gap){phase + i * machine.period + 10e-6 * erand48(state),
                                     erand48(state) < machine.preempted ? machine.turn : length};
    }
    double host_phase = phase + (0.15 + 0.7 * erand48(state)) * machine.host_period;
    for (int i = 0; machine.host_period > 0 && i < DURATION / machine.host_period; i++)
        gaps[count++] = (struct gap){host_phase + i * machine.host_period, machine.host_cost};
    for (int i = 0; i < machine.interrupts * DURATION; i++) {
        double start = DURATION * erand48(state);
        gaps[count++] = (struct gap){start, 20e-6 * erand48(state)};
    }
    for (int i = 0; i < SIGHTINGS; i++) {
        double late = erand48(state) < 0.4 ? machine.period : 10e-6;
        sightings[i] = phase + i * machine.period + machine.tick_cost + late * erand48(state);
    }
    return (struct gap_trace){DURATION, gaps, drop_hidden(count), machine.period, sightings, SIGHTINGS};
}

static void expect_tick_cost(struct machine machine)
{
    for (int seed = 0; seed < SEEDS; seed++) {
        struct gap_trace trace = simulate(machine, (unsigned short)seed);
        struct gap_ticks ticks = gaps_find_ticks(&trace);
        assert_null(ticks.reason);
        assert_near(ticks.cost, machine.tick_cost, 0.07 * machine.tick_cost);
    }
}

static void expect_refusal(struct machine machine, const char *words)
{
    for (int seed = 0; seed < SEEDS; seed++) {
        struct gap_trace trace = simulate(machine, (unsigned short)seed);
        const char *reason = gaps_find_ticks(&trace).reason;
        assert_non_null(reason);
        assert_non_null(strstr(reason, words));
    }
}

static void ticks_among_interrupts_and_preemptions(void **state)
{
    (void)state;
    static const double rates[] = {100, 250, 300, 1000};
    for (size_t i = 0; i < sizeof(rates) / sizeof(*rates); i++)
        expect_tick_cost(
            (struct machine){1 / rates[i], 3e-6, .interrupts = 500, .preempted = 0.3, .turn = 3e-3});
}

static void a_hypervisors_ticks_are_not_taken_for_the_kernels(void **state)
{
    (void)state;
    expect_tick_cost((struct machine){4e-3, 5e-6, .host_period = 1e-3, .host_cost = 15e-6});
    expect_tick_cost((struct machine){4e-3, 5e-6, .host_period = 4e-3, .host_cost = 2e-6});
    expect_refusal((struct machine){4e-3, .host_period = 4e-3, .host_cost = 2e-6}, "nohz_full");
}

static void ticks_that_cannot_be_told(void **state)
{
    (void)state;
    expect_refusal((struct machine){4e-3, .interrupts = 500}, "nohz_full");
    expect_refusal((struct machine){4e-3, 3e-6, .preempted = 1, .turn = 3.5e-3}, "other tasks took over");
    expect_refusal((struct machine){4e-3, .interrupts = 15000}, "so frequent");

    struct gap_trace trace = simulate((struct machine){4e-3, .tick_cost = 3e-6}, 0);
    trace.tick_period = NAN;
    assert_non_null(gaps_find_ticks(&trace).reason);
}

/* A rival has every other period, and the thread's first steps after it stall on cold caches. */
static void stalls_after_a_preemption_are_no_ticks(void **state)
{
    (void)state;
    size_t count = 0;
    for (int i = 0; i < 200; i++) {
        double resumed = (2 * i + 1) * 4e-3 + 30e-6;
        gaps[count++] = (struct gap){2 * i * 4e-3, 4e-3 + 30e-6};
        gaps[count++] = (struct gap){resumed + 1e-6, 2e-6};
        if (i < SIGHTINGS)
            sightings[i] = resumed + 4e-6;
    }
    assert_non_null(
        gaps_find_ticks(&(struct gap_trace){1.6, gaps, count, 4e-3, sightings, SIGHTINGS}).reason);
}

static void totals(void **state)
{
    (void)state;
    const struct gap known[] = {{0, 0.6e-6}, {0.1, 1e-6}, {0.2, 2e-6}, {0.3, 4e-3}, {1, 50}};
    struct gap_totals sums = gaps_total(&(struct gap_trace){60, known, .count = 5});
    const size_t counts[GAP_BINS] = {[0] = 1, [1] = 2, [8] = 1, [GAP_BINS - 1] = 1};
    for (size_t i = 0; i < GAP_BINS; i++)
        assert_int_equal(sums.bins[i].count, counts[i]);
    assert_near(sums.bins[1].time, 3e-6, 1e-15);
    assert_near(sums.time, 50.0040036, 1e-9);
    assert_near(sums.longest, 50, 0);
}

static void delays(void **state)
{
    (void)state;
    /* The thread runs for 10 ms, then waits for 5. */
    for (int i = 0; i < 300; i++)
        gaps[i] = (struct gap){0.00505 + i * 0.015, 0.005};
    struct gap_trace trace = {4.5, gaps, .count = 300};
    assert_near(gaps_delay(&trace, 100e-6).p95, 0, 0);
    assert_near(gaps_delay(&trace, 1e-3).median, 0, 0);
    assert_near(gaps_delay(&trace, 1e-3).p95, 5, 1e-9);
    assert_near(gaps_delay(&trace, 0.1).median, 0.5, 1e-9);
    assert_near(gaps_delay(&trace, 0.1).p95, 0.5, 1e-9);
    assert_non_null(gaps_delay(&trace, 0.2).reason);

    trace.count = 0;
    assert_null(gaps_delay(&trace, 0.2).reason);
    assert_near(gaps_delay(&trace, 0.2).p95, 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(ticks_among_interrupts_and_preemptions),
                                       cmocka_unit_test(a_hypervisors_ticks_are_not_taken_for_the_kernels),
                                       cmocka_unit_test(ticks_that_cannot_be_told),
                                       cmocka_unit_test(stalls_after_a_preemption_are_no_ticks),
                                       cmocka_unit_test(totals),
                                       cmocka_unit_test(delays)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
