#include "analysis/formula.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

static double length_of_name(const char *name, void *context)
{
    (void)context;
    return strcmp(name, "unknown") == 0 ? NAN : (double)strlen(name);
}

static double value_of(const char *formula)
{
    double result;
    assert_true(formula_evaluate(formula, length_of_name, NULL, &result));
    return result;
}

static void arithmetic(void **state)
{
    (void)state;
    assert_true(value_of("1 + 2 * 3") == 7);
    assert_true(value_of("8 - 2 - 1") == 5 && value_of("8 / 2 / 2") == 2);
    assert_true(value_of("(1 + 2) * -1.5e1") == -45);
    assert_true(value_of("{cpu/a=1,b-c/} / {ab}") == 6);
    assert_true(value_of("max(1, min(5, {abc}))") == 3);
}

static void an_unknown_input_is_never_hidden(void **state)
{
    (void)state;
    assert_true(isnan(value_of("max({unknown}, 1)")) && isnan(value_of("max(1, {unknown})")));
    assert_true(isnan(value_of("min({unknown}, 1)")) && isnan(value_of("min(1, {unknown})")));
}

static void choices(void **state)
{
    (void)state;
    assert_true(value_of("if(2 > 1, 3, {unknown})") == 3 && value_of("IF (2 < 1, {unknown}, -{ab})") == -2);
    assert_true(isnan(value_of("if({unknown}, 1, 1)")) && isnan(value_of("{unknown} < 1")));
    assert_true(value_of("first({unknown}, 1 / 0, {abc}, 9)") == 3 && isnan(value_of("first({unknown})")));
}

static void note_name(const char *name, void *names)
{
    size_t length = strlen(names);
    snprintf((char *)names + length, 64 - length, "%s ", name);
}

static void only_the_chosen_inputs_are_traced(void **state)
{
    (void)state;
    char names[64] = "";
    double result;
    assert_true(formula_trace("if({a}, {b}, {c}) + if(0, {d}, {e}) + first({unknown} * {f}, {g}, {h})",
                              length_of_name, note_name, names, &result));
    assert_string_equal(names, "a b e g ");
}

static void malformed(void **state)
{
    (void)state;
    char deep[2 * FORMULA_DEEPEST + 2] = "";
    memset(deep, '(', FORMULA_DEEPEST);
    deep[FORMULA_DEEPEST] = '1';
    memset(deep + FORMULA_DEEPEST + 1, ')', FORMULA_DEEPEST);
    const char *formulas[] = {"",       "1 +",      "(1",      "1)", "{open", "1 2", "max(1)",
                              "cycles", "if(1, 2)", "first()", "{}", "1e999", "nan", deep};
    double result;
    for (size_t i = 0; i < sizeof(formulas) / sizeof(*formulas); i++)
        assert_false(formula_evaluate(formulas[i], length_of_name, NULL, &result));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arithmetic), cmocka_unit_test(an_unknown_input_is_never_hidden),
        cmocka_unit_test(choices), cmocka_unit_test(only_the_chosen_inputs_are_traced),
        cmocka_unit_test(malformed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
