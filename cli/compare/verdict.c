#include "compare/verdict.h"

#include <math.h>
#include <string.h>

static const double DEFAULT_LIMIT = 0.05;

const char *const verdict_names[3] = {"pass", "fail", "inconclusive"};

double verdict_limit(const struct comparison *comparison)
{
    return isnan(comparison->fail_above) ? DEFAULT_LIMIT : comparison->fail_above;
}

enum verdict verdict_of(double low, double high, double limit)
{
    return low > 1 + limit ? VERDICT_FAIL : high <= 1 + limit ? VERDICT_PASS : VERDICT_INCONCLUSIVE;
}

bool comparison_judges(const struct comparison *comparison, const struct comparison_row *row)
{
    return !row->is_aside && strcmp(row->channel, comparison->judged_channel) == 0;
}

void comparison_judge(struct comparison *comparison)
{
    size_t found[COUNT_OF(verdict_names)] = {0};
    for (size_t r = 0; r < comparison->row_count; r++) {
        const struct comparison_row *row = &comparison->rows[r];
        for (size_t i = 1; comparison_judges(comparison, row) && i < comparison->subject_count; i++) {
            const struct comparison_cell *cell = &row->cells[i];
            found[verdict_of(cell->ratio_low, cell->ratio_high, verdict_limit(comparison))]++;
            comparison->differs |= interval_differs(cell->ratio_low, cell->ratio_high);
        }
    }
    bool passes = found[VERDICT_PASS] && !found[VERDICT_INCONCLUSIVE];
    comparison->verdict = found[VERDICT_FAIL] ? VERDICT_FAIL : passes ? VERDICT_PASS : VERDICT_INCONCLUSIVE;
}
