/* From ratios to pass, fail or inconclusive. */
#pragma once

#include "compare/result.h"

extern const char *const verdict_names[3];

/* --fail-above, or 5% without it. */
double verdict_limit(const struct comparison *comparison);
/* For the interval of a ratio. */
enum verdict verdict_of(double low, double high, double limit);
static inline bool interval_differs(double low, double high)
{
    return low > 1 || high < 1;
}

bool comparison_judges(const struct comparison *comparison, const struct comparison_row *row);
/* One failure is a failure. A pass takes every judged ratio, and at least one. */
void comparison_judge(struct comparison *comparison);
