#include "report/table.h"
#include "sweep/result.h"

#include <math.h>

/* A longer table shows only the Pareto front and what failed. */
enum { MOST_ROWS = 60 };

struct page {
    const struct sweep_result *result;
    const struct sweep_grid *grid;
    struct pool pool;
    struct text *out;
};

static void PRINTF_LIKE(2, 3) say(struct page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_printable(page->out, pool_vprintf(&page->pool, format, arguments));
    va_end(arguments);
    text_add(page->out, "\n");
}

static const char *change(struct page *page, double ratio)
{
    return isfinite(ratio) ? pool_printf(&page->pool, "%+.1f%%", 100 * (ratio - 1)) : "";
}

/* Each as a value, and as a change from the default. */
static void put_costs(struct page *page, struct table *table, struct cost cost, struct cost reference,
                      bool is_default)
{
    static const struct {
        enum search_goal goal;
        const char *unit;
    } columns[] = {{SEARCH_TIME, "s"}, {SEARCH_ENERGY, "J"}, {SEARCH_ENERGY_DELAY, NULL}};
    for (size_t i = 0; i < (page->result->has_energy ? COUNT_OF(columns) : 1); i++) {
        double value = cost_for_goal(cost, columns[i].goal);
        if (isnan(value))
            table_right(table, "-");
        else if (columns[i].unit)
            table_right(table, "%s", format_quantity(&page->pool, value, columns[i].unit));
        else
            table_right(table, "%#.4g J s", value);
        table_right(table, "%s",
                    is_default ? "" : change(page, value / cost_for_goal(reference, columns[i].goal)));
    }
}

static void put_cost_headings(struct page *page, struct table *table)
{
    static const char *const headings[] = {"time", "", "energy", "", "energy-delay", ""};
    for (size_t i = 0; i < (page->result->has_energy ? COUNT_OF(headings) : 2); i++)
        table_right(table, "%s", headings[i]);
}

static void put_point(struct page *page, struct table *table, size_t point)
{
    const struct sweep_result *result = page->result;
    const struct point_result *summary = &result->points[point];
    bool is_default = point == page->grid->default_point;
    table_left(table, "%s", result->on_front[point] ? "*" : "");
    for (size_t a = 0; a < page->grid->axis_count; a++) {
        const char *value = grid_value(page->grid, point, a);
        table_left(table, "%s", value ? value : "default");
    }
    put_costs(page, table, result->costs[point], result->costs[page->grid->default_point], is_default);
    if (result->threads_axis != NO_CHOICE) {
        bool is_known = !isnan(summary->scaling.speedup);
        table_right(table, "%s", is_known ? pool_printf(&page->pool, "%.2f", summary->scaling.speedup) : "");
        table_right(table, "%s",
                    is_known ? pool_printf(&page->pool, "%.0f%%", 100 * summary->scaling.efficiency) : "");
    }
    if (summary->failure)
        table_left(table, "%s", summary->failure);
    else if (result->best && result->best->point == point)
        table_left(table, "best");
    else if (is_default && point < page->grid->size)
        table_left(table, "default");
    table_end_row(table);
}

static void put_points(struct page *page)
{
    const struct sweep_result *result = page->result;
    const struct sweep_grid *grid = page->grid;
    struct table table = {0};
    table_left(&table, "%s", "");
    for (size_t a = 0; a < grid->axis_count; a++)
        table_left(&table, "%s", grid->axes[a].name);
    put_cost_headings(page, &table);
    if (result->threads_axis != NO_CHOICE) {
        table_right(&table, "speed-up");
        table_right(&table, "efficiency");
    }
    table_end_row(&table);
    put_point(page, &table, grid->default_point);
    size_t left_out = 0;
    for (size_t point = 0; point < grid->size; point++) {
        if (point == grid->default_point || !result->log->points[point].count)
            continue;
        if (result->tried <= MOST_ROWS || !result->has_energy || result->on_front[point] ||
            result->points[point].failure || (result->best && result->best->point == point))
            put_point(page, &table, point);
        else
            left_out++;
    }
    table_finish(&table, "", page->out);
    if (result->has_energy)
        text_add(page->out, "\n* On the Pareto front: no other point is faster for less energy.\n");
    if (left_out)
        say(page, "%zu points off the front are left out; --csv and --json have them.", left_out);
}

static void put_regions(struct page *page)
{
    const struct sweep_result *result = page->result;
    size_t default_point = page->grid->default_point;
    struct table table = {0};
    table_left(&table, "region");
    table_left(&table, "setting");
    put_cost_headings(page, &table);
    table_end_row(&table);
    for (size_t r = 0; r < result->region_count; r++) {
        const struct region_result *region = &result->regions[r];
        size_t point = region->best == NO_CHOICE ? default_point : region->best;
        table_left(&table, "%s", region->name);
        table_left(&table, "%s", grid_label(page->grid, point, &page->pool));
        put_costs(page, &table, region->costs[point], region->costs[default_point], point == default_point);
        if (region->is_too_short)
            table_left(&table, "too short to repay a switch");
        table_end_row(&table);
    }
    text_add(page->out, "\n");
    table_finish(&table, "", page->out);
}

static const char *effect(struct page *page, const struct candidate *candidate, enum search_goal goal)
{
    struct interval ratio = candidate->ratios[goal];
    if (isnan(ratio.value))
        return "";
    const char *range =
        pool_printf(&page->pool, " (%s to %s)", change(page, ratio.low), change(page, ratio.high));
    return pool_printf(&page->pool, "%s%s %s%s", goal == SEARCH_TIME ? "" : ", ", goal_names[goal],
                       change(page, ratio.value), isfinite(ratio.high) ? range : "");
}

static void put_candidate(struct page *page, const struct candidate *candidate)
{
    static const char *const verdicts[] = {[TRADEOFF_UNCLEAR] = "Not confirmed",
                                           [TRADEOFF_BETTER] = "Confirmed",
                                           [TRADEOFF_NO_SAVING] = "No saving",
                                           [TRADEOFF_TOO_SLOW] = "Too slow"};
    bool wants_delay = page->result->aim.goal == SEARCH_ENERGY_DELAY;
    say(page, "%s: %s", verdicts[candidate->verdict], candidate->label);
    if (candidate->failure)
        say(page, "  the command %s", candidate->failure);
    else if (candidate->pairs)
        say(page, "  %zu fresh pairs with the default: %s%s%s", candidate->pairs,
            effect(page, candidate, SEARCH_TIME), effect(page, candidate, SEARCH_ENERGY),
            wants_delay ? effect(page, candidate, SEARCH_ENERGY_DELAY) : "");
}

static void put_outcome(struct page *page)
{
    const struct sweep_result *result = page->result;
    const char *aim = goal_names[result->aim.goal];
    if (result->aim.goal != SEARCH_TIME)
        aim = pool_printf(&page->pool, "%s within a slowdown of %g%%", aim, 100 * result->aim.max_slowdown);
    text_add(page->out, "\n");
    for (size_t i = 0; i < result->candidate_count; i++)
        put_candidate(page, &result->candidates[i]);
    const char *condition = result_condition(result, &page->pool);
    if (condition)
        say(page, "Best for %s, only if %s: %s", aim, condition, result->best->label);
    else if (result->outcome == SWEEP_BETTER)
        say(page, "Best for %s: %s", aim, result->best->label);
    else if (result->outcome == SWEEP_NOTHING_BETTER)
        say(page, "Nothing is reliably better than the default for %s.", aim);
    else if (result->outcome == SWEEP_UNAVAILABLE)
        say(page, "Nothing can be chosen for %s, since the default's energy is not known.", aim);
    else
        say(page, "The sweep is not finished%s.",
            result->log->path ? ": give its options and command again to go on" : "");
}

static void put_notes(struct page *page)
{
    const struct sweep_result *result = page->result;
    const struct sweep_grid *grid = page->grid;
    const struct trial *doubt = result->energy_doubt;
    if (result_condition(result, &page->pool))
        say(page,
            "A smaller problem always looks better. For problems of different sizes, run a sweep for each.");
    if (result->aim.per_region && !result->region_count && result->has_all_runs)
        say(page, "The command has no regions, so the choice is for the whole of it.");
    if (doubt && (doubt->energy_status != ERG_MEASURED || doubt->energy_reason))
        say(page, "Energy is %s%s%s%s", erg_status_name(doubt->energy_status),
            doubt->energy_status == ERG_UNAVAILABLE && result->has_energy ? " in some runs" : "",
            doubt->energy_reason ? ": " : ".", doubt->energy_reason ? doubt->energy_reason : "");
    if (doubt && doubt->energy_fix)
        say(page, "  fix: %s", doubt->energy_fix);
    if (grid->sysroot)
        say(page, "Hardware was read and set under the sysroot %s.", grid->sysroot);
}

void sweep_text(const void *sweep_result, struct text *out)
{
    const struct sweep_result *result = sweep_result;
    const struct sweep_grid *grid = result->grid;
    struct page page = {.result = result, .grid = grid, .out = out};
    for (size_t i = 0; i < grid->command.count; i++) {
        text_add(out, i ? " " : "");
        text_printable(out, grid->command.items[i]);
    }
    say(&page, ": %zu of %zu points, medians of %s%zu run%s", result->tried, grid->size,
        result->has_all_runs ? "" : "up to ", grid->runs, grid->runs == 1 ? "" : "s");
    if (run_off_length(grid))
        say(&page, "  the default and the leading points may have more runs");
    for (size_t i = 0; i < grid->fixed.count; i++)
        say(&page, "  all with %s", grid->fixed.items[i]);
    text_add(out, "\n");
    put_points(&page);
    if (result->region_count && result->has_all_runs)
        put_regions(&page);
    put_outcome(&page);
    put_notes(&page);
    out->failed |= page.pool.failed;
    pool_free(&page.pool);
}
