#include "profile/result.h"

#include "base/json.h"
#include "report/table.h"

#include <inttypes.h>
#include <math.h>

enum { FUNCTIONS_SHOWN = 15, CALLERS_SHOWN = 8, NAME_SHOWN = 100 };

/* ---- For people ---- */

const char *profile_headline(const struct profile *profile, struct pool *pool)
{
    const struct collector *collector = profile->collector;
    return pool_printf(pool, "%s%s: %s in %s sample%s (%s)", profile->weight,
                       profile->region ? pool_printf(pool, " of region '%s'", profile->region) : "",
                       format_quantity(pool, collector->calls.root.total, profile->unit),
                       format_quantity(pool, (double)collector->samples, ""),
                       collector->samples == 1 ? "" : "s", erg_status_name(profile->status));
}

static void add_row(struct table *table, const struct profile *profile, const struct function *function)
{
    double all = profile->collector->calls.root.total;
    size_t length = strnlen(function->name, NAME_SHOWN);
    while (length && (function->name[length] & 0xC0) == 0x80)
        length--;
    table_right(table, "%.1f%%", 100 * function->self / all);
    table_right(table, "%.1f%%", 100 * function->total / all);
    table_right(table, "%s", format_quantity(&table->pool, function->self, profile->unit));
    table_left(table, "%s", function->library);
    table_left(table, "%.*s%s", (int)length, function->name, function->name[length] ? "..." : "");
    table_end_row(table);
}

/* Those that cost most themselves, and then the heaviest of the rest by what they call. */
static void add_rows(struct table *table, const struct profile *profile)
{
    const struct calls *calls = &profile->collector->calls;
    size_t shown = 0;
    for (; shown < calls->ranked_count && shown < FUNCTIONS_SHOWN && calls->ranked[shown]->self > 0; shown++)
        add_row(table, profile, calls->ranked[shown]);
    const struct function *last = NULL;
    for (size_t callers = 0; callers < CALLERS_SHOWN; callers++) {
        const struct function *next = NULL;
        for (size_t i = shown; i < calls->ranked_count; i++) {
            const struct function *function = calls->ranked[i];
            bool is_later = !last || function->total < last->total ||
                            (function->total == last->total && function->rank > last->rank);
            if (is_later && !function->is_label && (!next || function->total > next->total))
                next = function;
        }
        if (!next || next->total < 0.05 * calls->root.total)
            return;
        add_row(table, profile, next);
        last = next;
    }
}

/* Of a share, at 95% confidence, if samples fall at random. Unequal weights count as fewer samples. */
static double margin(const struct collector *collector, double share)
{
    double samples = collector->kept * collector->kept / collector->kept_squares;
    return 1.96 * sqrt(share * (1 - share) / samples);
}

void profile_text(const struct profile *profile, struct text *out)
{
    struct pool pool = {0};
    text_add(out, "\n");
    text_printable(out, profile_headline(profile, &pool));
    text_add(out, "\n");
    if (profile->run->sysroot)
        text_add(out, "Hardware files come from a sysroot, not from a real machine.\n");
    if (profile->collector->calls.root.total > 0) {
        struct table table = {0};
        table_right(&table, "self");
        table_right(&table, "total");
        table_right(&table, "%s", profile->weight);
        table_left(&table, "library");
        table_left(&table, "function");
        table_end_row(&table);
        add_rows(&table, profile);
        text_add(out, "\n");
        table_finish(&table, "  ", out);
        if (profile->collector->samples >= FEW_SAMPLES)
            text_printf(out,
                        "\nBy chance, a share of 50%% may be off by %.1f points, and one of 10%% by %.1f "
                        "(95%% confidence).\n",
                        100 * margin(profile->collector, 0.5), 100 * margin(profile->collector, 0.1));
    }
    for (size_t i = 0; i < profile->warnings.count; i++) {
        text_add(out, i ? "warning: " : "\nwarning: ");
        text_printable(out, profile->warnings.items[i]);
        text_add(out, "\n");
    }
    pool_free(&pool);
}

/* ---- For programs ---- */

static void put_facts(struct json *json, const struct profile *profile)
{
    const struct collector *collector = profile->collector;
    const struct sampling_plan *plan = &collector->sampling.plan;
    json_put_string(json, "event", plan->event);
    json_put_number(json, plan->period ? "period" : "rate",
                    (double)(plan->period ? plan->period : plan->rate));
    json_put_number(json, "stack_size", (double)plan->stack_size);
    json_put_bool(json, "user_mode_only", collector->sampling.user_mode_only);
    json_put_optional(json, "region", profile->region);
    json_put_optional(json, "sysroot", profile->run->sysroot);
    json_object_open(json, "weight");
    json_put_string(json, "channel", profile->weight);
    json_put_number(json, "value", collector->calls.root.total);
    json_put_string(json, "unit", profile->unit);
    json_put_string(json, "status", erg_status_name(profile->status));
    json_put_number(json, "whole", profile->whole);
    json_object_close(json);
    json_put_number(json, "samples", (double)collector->samples);
    json_put_number(json, "truncated", (double)collector->truncated);
    json_put_number(json, "outside_region", (double)collector->outside_region);
    json_put_number(json, "lost", (double)collector->lost);
    json_put_number(json, "throttled", (double)collector->throttled);
    json_put_names(json, "warnings", profile->warnings);
}

void profile_json(const struct profile *profile, struct text *out)
{
    const struct calls *calls = &profile->collector->calls;
    struct json json = {.text = out};
    json_object_open(&json, NULL);
    json_put_number(&json, "format", 1);
    json_put_names(&json, "command", profile->run->command);
    json_put_number(&json, "exit_status", profile->run->exit_status);
    put_facts(&json, profile);
    json_array_open(&json, "functions");
    for (size_t i = 0; i < calls->ranked_count; i++) {
        const struct function *function = calls->ranked[i];
        if (function->is_label)
            continue;
        json_object_open(&json, NULL);
        json_put_string(&json, "name", function->name);
        json_put_string(&json, "library", function->library);
        json_put_number(&json, "self", function->self);
        json_put_number(&json, "total", function->total);
        json_put_number(&json, "samples", (double)function->samples);
        json_object_close(&json);
    }
    json_array_close(&json);
    json_object_close(&json);
    json_end_line(&json);
}

void profile_csv(const struct profile *profile, struct text *out)
{
    const struct calls *calls = &profile->collector->calls;
    text_add(out, "function,library,self,total,samples,channel,unit,status\n");
    for (size_t i = 0; i < calls->ranked_count; i++) {
        const struct function *function = calls->ranked[i];
        if (function->is_label)
            continue;
        csv_text(out, function->name);
        csv_text(out, function->library);
        csv_number(out, function->self);
        csv_number(out, function->total);
        csv_number(out, (double)function->samples);
        csv_text(out, profile->weight);
        csv_text(out, profile->unit);
        csv_text(out, erg_status_name(profile->status));
        csv_end_row(out);
    }
}

static void add_folded_path(struct text *out, const struct call *call, struct text *name)
{
    if (call->parent->function) {
        add_folded_path(out, call->parent, name);
        text_add(out, ";");
    }
    text_clear(name);
    text_printable(name, call->function->name);
    for (const char *at = text_string(name); *at;) {
        size_t length = strcspn(at, ";");
        text_append(out, at, length);
        if (at[length])
            text_add(out, "\\x3b");
        at += length + !!at[length];
    }
}

/* Other tools want whole numbers, so seconds and joules are written in millionths. */
void profile_folded(const struct profile *profile, struct text *out)
{
    double scale = strcmp(profile->unit, "s") == 0 || strcmp(profile->unit, "J") == 0 ? 1e6 : 1;
    struct text name = {0};
    for (const struct call *call = call_next(&profile->collector->calls.root); call; call = call_next(call)) {
        if (round(call->self * scale) < 1)
            continue;
        add_folded_path(out, call, &name);
        text_printf(out, " %.0f\n", round(call->self * scale));
    }
    out->failed |= name.failed;
    text_free(&name);
}

static void put_calls(struct json *json, const struct call *parent, size_t *last_id)
{
    size_t parent_id = *last_id;
    for (const struct call *call = parent->children; call; call = call->next) {
        record_open_line(json, "call");
        json_put_number(json, "id", (double)++*last_id);
        if (parent_id)
            json_put_number(json, "parent", (double)parent_id);
        json_put_number(json, "function", (double)call->function->rank);
        json_put_number(json, "self", call->self);
        json_put_number(json, "samples", (double)call->samples);
        record_close_line(json);
        put_calls(json, call, last_id);
    }
}

void profile_record(const struct profile *profile, struct text *out)
{
    const struct calls *calls = &profile->collector->calls;
    struct json json = {.text = out};
    record_open_header(&json, "profile", profile->run->id);
    record_close_line(&json);
    record_open_line(&json, "profile");
    put_facts(&json, profile);
    record_close_line(&json);
    for (size_t i = 0; i < calls->ranked_count; i++) {
        const struct function *function = calls->ranked[i];
        record_open_line(&json, "function");
        json_put_number(&json, "id", (double)function->rank);
        json_put_string(&json, "name", function->name);
        if (!function->is_label)
            json_put_string(&json, "library", function->library);
        record_close_line(&json);
    }
    put_calls(&json, &calls->root, &(size_t){0});
    record_open_line(&json, "end");
    record_close_line(&json);
}
