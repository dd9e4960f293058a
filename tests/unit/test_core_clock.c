/* Which chain gives the core's frequency, on timings that other cores and clocks would give. */
#include "bench/core_clock.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static double relative_hertz(uint64_t adds_ns, uint64_t checksums_ns)
{
    struct core_clock undisturbed = {.adds = {20300, 300}};
    struct core_clock clock = {{adds_ns + 300, 300}, {checksums_ns + 300, 300}};
    return core_clock_hertz(&clock) / core_clock_hertz(&undisturbed);
}

static void the_less_disturbed_chain_decides(void **state)
{
    (void)state;
    assert_float_equal(relative_hertz(21000, 20000), 1, 1e-6);
    assert_float_equal(relative_hertz(20000, 21000), 1, 1e-6);
}

static void checksums_of_another_latency_are_ignored(void **state)
{
    (void)state;
    assert_float_equal(relative_hertz(20000, 20000 * 2 / 3), 1, 1e-6);
    assert_float_equal(relative_hertz(20000, 20000 * 6 / 3), 1, 1e-6);
}

static void a_coarse_clock_gives_no_frequency(void **state)
{
    (void)state;
    assert_true(isnan(core_clock_hertz(&(struct core_clock){0})));
    assert_true(isnan(core_clock_hertz(&(struct core_clock){.adds = {4000000, 0}})));
    assert_true(isnan(core_clock_hertz(&(struct core_clock){.adds = {4000001, 4000000}})));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_less_disturbed_chain_decides),
        cmocka_unit_test(checksums_of_another_latency_are_ignored),
        cmocka_unit_test(a_coarse_clock_gives_no_frequency),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
