/*
 * Formulas over channels: numbers, {channel names}, + - * /, < >, brackets, min(a, b), max(a, b),
 * if(condition, a, b), and first(a, b, ...) for the first that has a value.
 */
#pragma once

#include <stdbool.h>

enum { FORMULA_DEEPEST = 64 };

/* NaN for an input without a value. */
typedef double formula_input(const char *name, void *context);
typedef void formula_use(const char *name, void *context);

/* False if the formula is malformed. A division by zero gives NaN or infinity. */
bool formula_evaluate(const char *formula, formula_input *input, void *context, double *result);
/* Also tells `use` of each input that the result rests on, which those of a branch not taken do not. */
bool formula_trace(const char *formula, formula_input *input, formula_use *use, void *context,
                   double *result);

/* NULL for a well-formed formula. Otherwise what is wrong, and `where` points to it. */
const char *formula_problem(const char *formula, const char **where);

/* Steps past "function(" if that is at `*at`, in any case and with blanks before the bracket. */
bool formula_take_call(const char **at, const char *function);
