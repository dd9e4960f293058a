/* The noise, as JSON and CSV. */
#include "base/json.h"
#include "noise/result.h"
#include "os/sysfs.h"
#include "report/table.h"

#include <math.h>
#include <string.h>

/* Bins below the threshold could hold nothing, and are left out. */
static bool was_watched(const struct gap_bin *bin)
{
    return bin->from < bin->to;
}

static const char *status_of(const struct setting *setting)
{
    return erg_status_name(setting->value ? ERG_MEASURED : ERG_UNAVAILABLE);
}

static void put_answer(struct json *json, const struct noise *noise)
{
    struct text answer = {0};
    noise_answer(noise, &answer);
    for (size_t i = 0; i < answer.length; i++)
        if (answer.data[i] == '\n')
            answer.data[i] = i + 1 < answer.length ? ' ' : '\0';
    json_put_string(json, "answer", text_string(&answer));
    text_free(&answer);
}

void noise_render_json(const void *result, struct text *out)
{
    const struct noise *noise = result;
    struct json json = {.text = out};
    json_object_open(&json, NULL);
    json_put_number(&json, "format", 1);
    put_answer(&json, noise);
    json_put_number(&json, "cpu", noise->cpu);
    json_put_optional(&json, "sysroot", sysroot());
    json_object_open(&json, "values");
    for (size_t i = 0; i < noise->value_count; i++) {
        const struct erg_value *value = &noise->values[i];
        json_object_open(&json, value->name);
        json_put_number(&json, "value", value->value);
        json_put_string(&json, "unit", value->unit);
        json_put_string(&json, "status", erg_status_name(value->status));
        json_put_optional(&json, "reason", value->reason);
        json_object_close(&json);
    }
    json_object_close(&json);
    json_array_open(&json, "histogram");
    for (const struct gap_bin *bin = noise->gaps.bins; bin < noise->gaps.bins + GAP_BINS; bin++) {
        if (!was_watched(bin))
            continue;
        json_object_open(&json, NULL);
        json_put_number(&json, "from", bin->from);
        json_put_number(&json, "to", bin->to);
        json_put_number(&json, "count", (double)bin->count);
        json_put_number(&json, "time", bin->time);
        json_object_close(&json);
    }
    json_array_close(&json);
    json_object_open(&json, "settings");
    for (size_t i = 0; i < noise->setting_count; i++) {
        const struct setting *setting = &noise->settings[i];
        json_object_open(&json, setting->name);
        json_put_string(&json, "value", setting->value);
        json_put_string(&json, "status", status_of(setting));
        json_put_optional(&json, "reason", setting->reason);
        if (setting->value)
            json_put_bool(&json, "adds_noise", setting->adds_noise);
        json_put_optional(&json, "effect", setting->effect);
        json_put_optional(&json, "fix", setting->fix);
        json_object_close(&json);
    }
    json_object_close(&json);
    json_object_close(&json);
    json_end_line(&json);
}

static void add_fields(struct text *out, const char *const *fields, size_t count)
{
    for (size_t i = 0; i < count; i++)
        csv_text(out, fields[i]);
}

#define ADD_FIELDS(out, ...) \
    add_fields(out, (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))

void noise_render_csv(const void *result, struct text *out)
{
    const struct noise *noise = result;
    text_add(out, "kind,name,value,unit,status,reason,from,to,count,adds_noise,effect,fix\n");
    for (size_t i = 0; i < noise->value_count; i++) {
        const struct erg_value *value = &noise->values[i];
        ADD_FIELDS(out, "value", value->name);
        csv_number(out, value->value);
        ADD_FIELDS(out, value->unit, erg_status_name(value->status), value->reason, "", "", "", "", "", "");
        csv_end_row(out);
    }
    for (const struct gap_bin *bin = noise->gaps.bins; bin < noise->gaps.bins + GAP_BINS; bin++) {
        if (!was_watched(bin))
            continue;
        ADD_FIELDS(out, "histogram", "gaps.time");
        csv_number(out, bin->time);
        ADD_FIELDS(out, "s", erg_status_name(ERG_MEASURED), "");
        csv_number(out, bin->from);
        csv_number(out, isinf(bin->to) ? NAN : bin->to);
        csv_number(out, (double)bin->count);
        ADD_FIELDS(out, "", "", "");
        csv_end_row(out);
    }
    for (size_t i = 0; i < noise->setting_count; i++) {
        const struct setting *setting = &noise->settings[i];
        const char *verdict = setting->adds_noise ? "true" : "false";
        ADD_FIELDS(out, "setting", setting->name, setting->value, "", status_of(setting), setting->reason, "",
                   "", "", setting->value ? verdict : "", setting->effect, setting->fix);
        csv_end_row(out);
    }
}
