/* Formulas over channels: numbers, {channel names}, + - * /, brackets, min(a, b) and max(a, b). */
#pragma once

#include <stdbool.h>

enum { FORMULA_DEEPEST = 64 };

typedef double formula_input(const char *name, void *context);

/* False if the formula is malformed. A division by zero gives NaN or infinity. */
bool formula_evaluate(const char *formula, formula_input *input, void *context, double *result);
