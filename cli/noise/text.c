/* The noise, for people. */
#include "noise/result.h"
#include "os/sysfs.h"
#include "report/table.h"

#include <math.h>
#include <string.h>

enum { BAR_WIDTH = 24 };

static const char *percent(struct pool *pool, double fraction)
{
    double number = 100 * fraction;
    if (number > 0 && number < 0.005)
        return "<0.01%";
    return pool_printf(pool, "%.*f%%", number == 0 || number >= 100 ? 0 : number >= 1 ? 1 : 2, number);
}

static const char *shown(struct pool *pool, const struct erg_value *value)
{
    if (!value)
        return "";
    if (value->status == ERG_UNAVAILABLE)
        return "unavailable";
    return strcmp(value->unit, "fraction") == 0 ? percent(pool, value->value)
                                                : format_quantity(pool, value->value, value->unit);
}

static bool is_available(const struct erg_value *value)
{
    return !isnan(noise_number(value));
}

void noise_answer(const struct noise *noise, struct text *out)
{
    struct pool pool = {0};
    const struct erg_value *longest = noise_find(noise, "gaps.longest");
    text_printf(out, "A thread spinning on CPU %d lost %s of %s", noise->cpu,
                shown(&pool, noise_find(noise, "gaps.share")),
                shown(&pool, noise_find(noise, "gaps.watched")));
    if (is_available(longest))
        text_printf(out, ", up to %s at once", shown(&pool, longest));
    text_add(out, ".\n");
    /* A millisecond, and the longest work that has a figure. */
    const struct erg_value *brief = noise_find(noise, "delay.1ms.p95");
    if (is_available(brief)) {
        text_printf(out, "In 19 timings of 20, that adds at most %s to 1 ms of work", shown(&pool, brief));
        for (size_t i = WORK_LENGTHS - 1; work_lengths[i].seconds > 1e-3; i--) {
            const struct erg_value *delay = noise_find(noise, "delay.%s.p95", work_lengths[i].name);
            if (is_available(delay)) {
                text_printf(out, " and %s to %s", shown(&pool, delay), work_lengths[i].label);
                break;
            }
        }
        const struct erg_value *variation = noise_find(noise, "clock.core.variation");
        if (is_available(variation))
            text_printf(out, "; the core clock varies by about %s", shown(&pool, variation));
        text_add(out, ".\n");
    }
    pool_free(&pool);
}

static void add_clocks(const struct noise *noise, struct pool *pool, struct text *out)
{
    static const char *const clocks[] = {"counter", "monotonic", "thread-cpu-time", "core"};
    static const char *const columns[] = {"rate", "resolution", "read-cost"};
    struct table table = {0};
    table_left(&table, "clock");
    for (size_t c = 0; c < COUNT_OF(columns); c++)
        table_right(&table, "%s", columns[c]);
    table_end_row(&table);
    for (size_t i = 0; i < COUNT_OF(clocks); i++) {
        const struct erg_value *rate = noise_find(noise, "clock.%s.rate", clocks[i]);
        table_left(&table, "%s", clocks[i]);
        for (size_t c = 0; c < COUNT_OF(columns); c++)
            table_right(&table, "%s", shown(pool, noise_find(noise, "clock.%s.%s", clocks[i], columns[c])));
        if (rate->status != ERG_MEASURED)
            table_left(&table, "%s", rate->reason ? rate->reason : erg_status_name(rate->status));
        table_end_row(&table);
    }
    table_finish(&table, "  ", out);
}

static const char *bound(struct pool *pool, double seconds)
{
    if (seconds >= 1)
        return pool_printf(pool, "%.0f s", seconds);
    return seconds >= 1e-3 ? pool_printf(pool, "%.0f ms", seconds * 1e3)
                           : pool_printf(pool, "%.*f \u00b5s", seconds < 1e-6, seconds * 1e6);
}

static void add_histogram(const struct noise *noise, struct pool *pool, struct text *out)
{
    const struct gap_bin *first = noise->gaps.bins;
    const struct gap_bin *last = first + GAP_BINS - 1;
    while (first < last && !first->count)
        first++;
    while (last > first && !last->count)
        last--;
    if (!first->count)
        return;
    double watched = noise_number(noise_find(noise, "gaps.watched"));
    struct table table = {0};
    table_left(&table, "not running for");
    table_right(&table, "times");
    table_right(&table, "share");
    table_end_row(&table);
    for (const struct gap_bin *bin = first; bin <= last; bin++) {
        if (isinf(bin->to))
            table_left(&table, "%s or more", bound(pool, bin->from));
        else
            table_left(&table, "%s to %s", bound(pool, bin->from), bound(pool, bin->to));
        table_right(&table, "%s", format_quantity(pool, (double)bin->count, ""));
        table_right(&table, "%s", percent(pool, bin->time / watched));
        int width = (int)lround(BAR_WIDTH * bin->time / noise->gaps.time);
        if (width)
            table_left(&table, "%.*s", width, "########################");
        table_end_row(&table);
    }
    text_add(out, "\n");
    table_finish(&table, "  ", out);
}

static void add_delays(const struct noise *noise, struct pool *pool, struct text *out)
{
    struct table table = {0};
    table_left(&table, "delay to work of");
    table_right(&table, "median");
    table_right(&table, "19 in 20");
    table_end_row(&table);
    for (size_t i = 0; i < WORK_LENGTHS; i++) {
        const struct erg_value *median = noise_find(noise, "delay.%s.median", work_lengths[i].name);
        table_left(&table, "%s", work_lengths[i].label);
        table_right(&table, "%s", median->reason ? "-" : shown(pool, median));
        table_right(&table, "%s",
                    median->reason ? "-"
                                   : shown(pool, noise_find(noise, "delay.%s.p95", work_lengths[i].name)));
        if (median->reason)
            table_left(&table, "unavailable: %s", median->reason);
        table_end_row(&table);
    }
    table_finish(&table, "  ", out);
}

static void add_cause(struct table *table, struct pool *pool, const char *label,
                      const struct erg_value *value, const char *remark)
{
    table_left(table, "%s", label);
    table_right(table, "%s", shown(pool, value));
    table_left(table, "%s", value->reason ? value->reason : remark);
    table_end_row(table);
}

static void add_causes(const struct noise *noise, struct pool *pool, struct text *out)
{
    struct table table = {0};
    add_cause(&table, pool, "waiting for the CPU", noise_find(noise, "gaps.waiting-share"), "of the time");
    add_cause(&table, pool, "timer tick", noise_find(noise, "tick.cost"),
              pool_printf(pool, "%.0f times a second: about %s of the time",
                          noise_number(noise_find(noise, "tick.rate")),
                          shown(pool, noise_find(noise, "tick.share"))));
    add_cause(&table, pool, "context switch", noise_find(noise, "context-switch.cost"),
              pool_printf(pool, "estimated, from %s for a round trip through pipes",
                          shown(pool, noise_find(noise, "context-switch.round-trip"))));
    table_finish(&table, "  ", out);
}

static void add_setting_row(struct table *table, const char *name, const char *label, const char *line)
{
    table_left(table, "%s", name);
    table_left(table, "%s%s", label, line);
    table_end_row(table);
}

static void add_settings(const struct noise *noise, struct text *out)
{
    enum { NOISY, QUIET, UNKNOWN, GROUPS };
    static const char *const titles[GROUPS] = {"Adds noise", "Quiet", "Unavailable"};
    for (int group = 0; group < GROUPS; group++) {
        struct table table = {0};
        for (size_t i = 0; i < noise->setting_count; i++) {
            const struct setting *setting = &noise->settings[i];
            if (group != (setting->adds_noise ? NOISY : setting->value ? QUIET : UNKNOWN))
                continue;
            add_setting_row(&table, setting->name, "", setting->value ? setting->value : setting->reason);
            if (setting->adds_noise) {
                add_setting_row(&table, "", "", setting->effect);
                add_setting_row(&table, "", "fix: ", setting->fix);
            }
        }
        if (table.count)
            text_printf(out, "\n%s:\n", titles[group]);
        table_finish(&table, "  ", out);
    }
    text_add(out, "\n`ergmeter run --set preset=quiet -- CMD` sets the governor, turbo, idle states and huge "
                  "pages for one run,\n"
                  "and puts them back. `ergmeter get` shows what can be tuned here.\n");
}

void noise_render_text(const void *result, struct text *out)
{
    const struct noise *noise = result;
    struct pool pool = {0};
    noise_answer(noise, out);
    if (sysroot())
        text_add(out, "The settings come from the sysroot; the timings come from this machine.\n");
    text_add(out, "\n");
    add_delays(noise, &pool, out);
    add_histogram(noise, &pool, out);
    text_add(out, "\n");
    add_causes(noise, &pool, out);
    text_add(out, "\n");
    add_clocks(noise, &pool, out);
    add_settings(noise, out);
    out->failed |= pool.failed;
    pool_free(&pool);
}
