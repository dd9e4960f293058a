/* cpuidle's times, which grow only on wake-up, put back into the intervals in which the CPU slept. */
#include "sources/cpu/sleeps.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { POLL, C1, C6, STATES };

static const int64_t MS = 1000000;

static struct sleeps mostly_c6(void)
{
    struct sleeps sleeps;
    sleeps_start(&sleeps, (const int64_t[]){1, 50, 9000}, STATES);
    return sleeps;
}

/* One second, in milliseconds. */
static void expect(struct sleeps *sleeps, int c1, int c6, int idle, int settled_c1, int settled_c6)
{
    int64_t growth[STATES] = {0, c1 * MS, c6 * MS};
    sleeps_settle(sleeps, growth, STATES, 1000 * MS, idle * MS);
    assert_int_equal(growth[POLL], 0);
    assert_int_equal(growth[C1], settled_c1 * MS);
    assert_int_equal(growth[C6], settled_c6 * MS);
}

static void a_long_sleep_counts_in_each_of_its_seconds(void **state)
{
    (void)state;
    struct sleeps sleeps = mostly_c6();
    expect(&sleeps, 0, 0, 1000, 0, 1000);
    expect(&sleeps, 0, 0, 1000, 0, 1000);
    expect(&sleeps, 100, 2300, 400, 100, 300);
    expect(&sleeps, 0, 0, 0, 0, 0);
}

static void times_that_agree_with_proc_stat_are_untouched(void **state)
{
    (void)state;
    struct sleeps sleeps = mostly_c6();
    expect(&sleeps, 203, 504, 700, 203, 504);
    /* The idle loop's own time belongs to no state, however long that goes on. */
    for (int second = 0; second < 10; second++)
        expect(&sleeps, 600, 50, 720, 600, 50);
}

static void a_state_that_is_no_longer_used_gets_no_sleep(void **state)
{
    (void)state;
    struct sleeps sleeps = mostly_c6();
    expect(&sleeps, 700, 0, 1000, 1000, 0);
    expect(&sleeps, 0, 0, 1000, 1000, 0);
}

static void without_proc_stat_a_share_is_at_most_one(void **state)
{
    (void)state;
    struct sleeps sleeps = mostly_c6();
    expect(&sleeps, 100, 4000, -1, 100, 900);
}

/* A CPU that sleeps and works at random, a millisecond at a time. */
static void random_sleeps_follow_the_true_share(void **state)
{
    (void)state;
    unsigned seed = 1;
    struct sleeps sleeps = mostly_c6();
    int64_t left = 0;
    int64_t pending = 2500;
    int64_t idle = 0;
    bool asleep = true;
    for (int second = 0; second < 500; second++) {
        int64_t growth[STATES] = {0};
        int64_t idle_before = idle;
        for (int ms = 0; ms < 1000; ms++) {
            if (left-- == 0) {
                growth[C6] += pending * MS;
                pending = 0;
                asleep = !asleep;
                left = rand_r(&seed) % 3000;
            }
            pending += asleep;
            idle += asleep;
        }
        sleeps_settle(&sleeps, growth, STATES, 1000 * MS, (idle / 10 - idle_before / 10) * 10 * MS);
        assert_in_range(growth[C6], 0, 1000 * MS);
        assert_in_range(llabs(growth[C6] - (idle - idle_before) * MS), 0, 50 * MS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_sleep_counts_in_each_of_its_seconds),
        cmocka_unit_test(times_that_agree_with_proc_stat_are_untouched),
        cmocka_unit_test(a_state_that_is_no_longer_used_gets_no_sleep),
        cmocka_unit_test(without_proc_stat_a_share_is_at_most_one),
        cmocka_unit_test(random_sleeps_follow_the_true_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
