/*
 * The lines of -j are often not JSON: perf writes the locale's decimal comma, and some releases leave an
 * object open where it has no metric. So members are found by their keys, and no JSON library would do.
 */
#include "report/import/fields.h"

#include <stdio.h>

/* Where a member's value starts, past any quote; or NULL. */
static const char *value_of(const char *line, const char *key)
{
    char quoted[32];
    snprintf(quoted, sizeof(quoted), "\"%s\"", key);
    for (const char *at = line; (at = strstr(at, quoted));) {
        at += strlen(quoted);
        at += strspn(at, " ");
        if (take_text(&at, ":")) {
            at += strspn(at, " ");
            return at + (*at == '"');
        }
    }
    return NULL;
}

static bool read_string(const char *line, const char *key, char *field, size_t size)
{
    const char *at = value_of(line, key);
    return at && strchr(at, '"') && copy_field(field, size, at, strcspn(at, "\""));
}

/* So that 1.5e3 or "12 of them" is not taken for its first digits. */
static bool ends_value(const char *at)
{
    return strchr("\",}", at[strspn(at, " ")]);
}

/* False only if the member is there and is no number as perf writes them. */
static bool read_optional_number(const char *line, const char *key, double *number)
{
    const char *at = value_of(line, key);
    return !at || (take_decimal(&at, number) && ends_value(at));
}

bool row_from_json(struct stat_row *row, const char *line)
{
    static const char *const places[] = {"cpu", "core",   "cache", "cluster",
                                         "die", "socket", "node",  "thread"};
    *row = (struct stat_row){.form = FORM_JSON};
    const char *count = value_of(line, "counter-value");
    if (!count || !(take_absence(&count, row) || take_decimal(&count, &row->count)) || !ends_value(count) ||
        !read_string(line, "event", row->event, sizeof(row->event)))
        return false;
    read_string(line, "unit", row->unit, sizeof(row->unit));
    read_string(line, "cgroup", row->cgroup, sizeof(row->cgroup));
    for (size_t i = 0; i < COUNT_OF(places) && !*row->place; i++)
        read_string(line, places[i], row->place, sizeof(row->place));
    double percent = 100;
    if (!read_optional_number(line, "interval", &row->time) ||
        !read_optional_number(line, "pcnt-running", &percent))
        return false;
    row->running = percent < 100 ? percent / 100 : 1;
    row->repeated = value_of(line, "variance");
    row_split_pmu(row);
    return is_event_name(row->event);
}
