#include "report/text_metrics.h"

#include "report/table.h"
#include "report/text.h"

#include <string.h>

enum { NAMES_SHOWN = 2, LONGEST_HEADING = 24, NARROWEST_COLUMN = 12, ROOM_FOR_COLUMNS = 72 };

static const struct {
    const char *child, *parent;
} topdown_tree[] = {
    {"topdown.fetch-latency", "topdown.frontend-bound"},
    {"topdown.fetch-bandwidth", "topdown.frontend-bound"},
    {"topdown.branch-mispredicts", "topdown.bad-speculation"},
    {"topdown.machine-clears", "topdown.bad-speculation"},
    {"topdown.memory-bound", "topdown.backend-bound"},
    {"topdown.core-bound", "topdown.backend-bound"},
    {"topdown.resource-bound", "topdown.backend-bound"},
    {"topdown.light-operations", "topdown.retiring"},
    {"topdown.heavy-operations", "topdown.retiring"},
};

/* A hybrid's names end in their kind of core, which parent and child share. */
static bool is_child_of(const struct channel *child, const struct channel *parent)
{
    for (size_t i = 0; i < COUNT_OF(topdown_tree); i++)
        if (starts_with(child->name, topdown_tree[i].child) &&
            starts_with(parent->name, topdown_tree[i].parent))
            return strcmp(child->name + strlen(topdown_tree[i].child),
                          parent->name + strlen(topdown_tree[i].parent)) == 0;
    return false;
}

/* The whole CPU comes first, then each kind of core. */
static const char *const kinds_of_core[] = {"", ".p-core", ".e-core", ".lp-core"};

static size_t kind_of_core(const struct channel *metric)
{
    const char *dot = strrchr(metric->name, '.');
    size_t kind = dot ? COUNT_OF(kinds_of_core) - 1 : 0;
    while (kind && strcmp(dot, kinds_of_core[kind]) != 0)
        kind--;
    return kind;
}

static void add_with_children(struct metric_rows *rows, const struct channel *metric,
                              const struct channel *const *metrics, size_t count, struct pool *pool)
{
    bool is_share = starts_with(metric->name, "topdown.");
    for (size_t p = 0; p < count && is_share; p++)
        if (is_child_of(metric, metrics[p]))
            return;
    rows->items[rows->count++] = (struct metric_row){metric, metric->name};
    for (size_t c = 0; c < count && is_share; c++)
        if (is_child_of(metrics[c], metric))
            rows->items[rows->count++] =
                (struct metric_row){metrics[c], pool_printf(pool, "  %s", metrics[c]->name)};
}

struct metric_rows metric_rows_of(const struct channel *const *metrics, size_t count, struct pool *pool)
{
    struct metric_rows rows = {pool_alloc(pool, count * sizeof(struct metric_row)), 0};
    for (size_t kind = 0; rows.items && kind < COUNT_OF(kinds_of_core); kind++)
        for (size_t i = 0; i < count; i++)
            if (kind_of_core(metrics[i]) == kind)
                add_with_children(&rows, metrics[i], metrics, count, pool);
    return rows;
}

/* ---- What is missing ---- */

bool is_lacking_metric(const struct value *value)
{
    return channel_is_metric(value->channel) && !(value->channel->flags & CHANNEL_DETAIL) &&
           !value_is_available(value) && value->machine_lacks && value->public.reason;
}

static bool lacks_for_same_cause(const struct value *value, const struct value *other)
{
    return is_lacking_metric(other) &&
           strcmp(channel_root_cause(value->public.reason), channel_root_cause(other->public.reason)) == 0;
}

static void render_cause(const struct value *value, const struct value *end, struct text *out)
{
    struct text line = {0};
    const char *reason = value->public.reason;
    size_t count = 0;
    for (const struct value *other = value; other < end; other++) {
        if (!lacks_for_same_cause(value, other))
            continue;
        if (++count <= NAMES_SHOWN)
            text_printf(&line, "%s%s", count > 1 ? ", " : "", other->public.name);
        if (strcmp(other->public.reason, value->public.reason) != 0)
            reason = channel_root_cause(value->public.reason);
    }
    if (count > NAMES_SHOWN)
        text_printf(&line, " and %zu more", count - NAMES_SHOWN);
    text_printf(&line, " (%s)", reason);
    text_add(out, "  unavailable: ");
    text_printable(out, text_string(&line));
    if (value->public.fix) {
        text_add(out, "\n    fix: ");
        text_printable(out, value->public.fix);
    }
    text_add(out, "\n");
    text_free(&line);
}

void render_lacking_metrics(const struct erg_values *values, struct text *out)
{
    for (size_t i = 0; i < values->count; i++) {
        bool is_new = is_lacking_metric(&values->items[i]);
        for (size_t earlier = 0; is_new && earlier < i; earlier++)
            is_new = !lacks_for_same_cause(&values->items[i], &values->items[earlier]);
        if (is_new)
            render_cause(&values->items[i], values->items + values->count, out);
    }
}

/* ---- Regions ---- */

/* With its parent where there is room, since the tree's indents are gone. */
static const char *heading_of(const struct region *region, struct pool *pool)
{
    const char *path =
        pool_printf(pool, "%s/%s", region->depth > 1 ? region->parent->name : "", region->name);
    if (region->depth > 1 && display_width(path) <= LONGEST_HEADING)
        return path;
    return shorten_name(region->name, LONGEST_HEADING, pool);
}

static size_t columns_that_fit(const struct shown_region *regions, size_t count, struct pool *pool)
{
    size_t fit = 0;
    for (size_t used = 0; fit < count; fit++) {
        size_t width = display_width(heading_of(regions[fit].region, pool));
        used += 2 + (width > NARROWEST_COLUMN ? width : NARROWEST_COLUMN);
        if (fit && used > ROOM_FOR_COLUMNS)
            break;
    }
    return fit;
}

unsigned render_region_metrics(struct metric_rows rows, const struct shown_region *regions, size_t count,
                               struct text *out)
{
    unsigned statuses = 0;
    while (rows.count && count) {
        struct table table = {0};
        size_t columns = columns_that_fit(regions, count, &table.pool);
        table_left(&table, "metric");
        for (size_t c = 0; c < columns; c++)
            table_right(&table, "%s ", heading_of(regions[c].region, &table.pool));
        table_end_row(&table);
        for (size_t r = 0; r < rows.count; r++) {
            table_left(&table, "%s", rows.items[r].label);
            for (size_t c = 0; c < columns; c++) {
                const struct value *value = values_find(&regions[c].values, rows.items[r].channel->name);
                table_right(&table, "%s", format_marked(&table.pool, value));
                statuses |= value ? 1U << value->public.status : 0;
            }
            table_end_row(&table);
        }
        text_add(out, "\n");
        table_finish(&table, "  ", out);
        regions += columns;
        count -= columns;
    }
    return statuses;
}
