#include "report/table.h"
#include "report/text.h"

#include <math.h>

enum { NAME_WIDTH = 40 };

static void add_estimate(struct table *table, struct erg_estimate estimate)
{
    if (isnan(estimate.value))
        table_right(table, "-");
    else if (estimate.value == 0 && estimate.low == 0 && estimate.high == 0)
        table_right(table, "0%%");
    else if (isfinite(estimate.low) && isfinite(estimate.high))
        table_right(table, "%.1f%% (%.1f to %.1f)", 100 * estimate.value, 100 * estimate.low,
                    100 * estimate.high);
    else
        table_right(table, "%.1f%% (too few)", 100 * estimate.value);
}

static void add_row(struct table *table, const struct erg_tuned_region *region, bool has_estimates)
{
    table_left(table, "%s",
               region->name ? shorten_name(region->name, NAME_WIDTH, &table->pool) : "(command)");
    table_left(table, "%s", region->outcome);
    for (size_t i = 0; has_estimates && i < COUNT_OF(tuning_estimates); i++)
        add_estimate(table, *tuning_estimate_at(region, i));
    const char *changes = region->workload_changes
                              ? pool_printf(&table->pool, "; workload changes: %u", region->workload_changes)
                              : "";
    table_left(table, "%s%s", *region->settings ? region->settings : region->calls ? "default" : "", changes);
    table_end_row(table);
}

void render_tuning_text(const struct tuning_report *tuning, bool is_simulated, struct text *out)
{
    static const char *const HEADINGS[] = {"saving", "slowdown", "overall saving", "overall slowdown"};
    struct table table = {0};
    bool has_estimates = false;
    for (size_t i = 0; i < tuning->count; i++)
        has_estimates |= tuning->regions[i].calls > 0;
    if (tuning->goal) {
        text_add(out, "Tuned for ");
        text_printable(out, tuning->goal);
        text_printf(out, ", at most %g%% slower%s. Regions under %s are too short.\n",
                    100 * tuning->max_slowdown, is_simulated ? ", on a simulated machine" : "",
                    format_quantity(&table.pool, tuning->shortest_region, "s"));
    } else {
        text_add(out, "Settings for regions:\n");
    }
    if (tuning->count) {
        table_left(&table, "region");
        table_left(&table, "outcome");
        for (size_t i = 0; has_estimates && i < COUNT_OF(HEADINGS); i++)
            table_right(&table, "%s", HEADINGS[i]);
        table_left(&table, "settings");
        table_end_row(&table);
    }
    for (size_t i = 0; i < tuning->count; i++)
        add_row(&table, &tuning->regions[i], has_estimates);
    table_finish(&table, "  ", out);
    if (has_estimates)
        text_add(out, "  Against the default, with 95% intervals. Overall figures include the exploring.\n");
    else if (tuning->goal)
        text_add(out, "  Nothing was tuned.\n");
    if (tuning->note) {
        text_add(out, "  Note: ");
        text_printable(out, tuning->note);
        text_add(out, "\n");
    }
}
