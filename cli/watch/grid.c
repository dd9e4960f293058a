#include "watch/grid.h"

#include "report/table.h"
#include "report/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const place_names[PLACES] = {"machine", "package", "gpu", "core"};

/* In the order of the columns. Power comes first, since a narrow terminal drops columns from the right. */
static const struct {
    const char *key, *title;
} known_columns[] = {
    {"cpu-busy", "CPU%"},        {"cpu-idle", "idle%"},      {"power", "W"},
    {"power.module", "moduleW"}, {"power.package", "pkgW"},  {"power.core", "coreW"},
    {"power.dram", "dramW"},     {"power.uncore", "igpuW"},  {"power.gpu", "gpuW"},
    {"power.psys", "psysW"},     {"power.node", "nodeW"},    {"power.estimate", "estW"},
    {"frequency", "MHz"},        {"temperature", "\u00b0C"}, {"utilization", "use%"},
    {"memory-used", "MiB"},
};

struct position {
    enum place place;
    int number;
    char key[CHANNEL_NAME_MAX];
};

static bool ends_with(const char *string, const char *suffix)
{
    return strlen(string) >= strlen(suffix) && strcmp(string + strlen(string) - strlen(suffix), suffix) == 0;
}

static struct position position_of(const struct channel *channel)
{
    struct position position = {PLACE_MACHINE, 0, ""};
    const char *name = channel->name;
    const char *last = strrchr(name, '.');
    char *end;
    if (starts_with(name, "gpu.") && (position.number = (int)strtol(name + 4, &end, 10), *end == '.')) {
        position.place = PLACE_GPU;
        snprintf(position.key, sizeof(position.key), "%s%s", strcmp(end, ".power") == 0 ? "gpu." : "",
                 end + 1);
        return position;
    }
    snprintf(position.key, sizeof(position.key), "%s", name);
    if (!last || !last[1] || last[1 + strspn(last + 1, "0123456789")] || channel->scope == SCOPE_NODE)
        return position;
    struct position numbered = {PLACE_MACHINE, (int)strtol(last + 1, NULL, 10), ""};
    snprintf(numbered.key, sizeof(numbered.key), "%.*s", (int)(last - name), name);
    /* The number of energy.core.0 is its package's. */
    if (starts_with(name, "energy.") || starts_with(name, "power.")) {
        numbered.place = ends_with(numbered.key, ".gpu") ? PLACE_GPU : PLACE_PACKAGE;
        return numbered;
    }
    char *word = strrchr(numbered.key, '.');
    for (enum place place = PLACE_PACKAGE; word && place < PLACES; place++) {
        if (strcmp(word + 1, place_names[place]) == 0) {
            *word = '\0';
            numbered.place = place;
            return numbered;
        }
    }
    return position;
}

bool is_core_channel(const struct channel *channel)
{
    return position_of(channel).place == PLACE_CORE;
}

static void describe(struct grid *grid, struct column *column)
{
    const char *state = strchr(column->key, '.');
    bool is_residency = starts_with(column->key, "residency.");
    bool is_request = starts_with(column->key, "idle.");
    grid->has_residency |= is_residency;
    grid->has_requests |= is_request;
    column->is_energy = starts_with(column->key, "energy") && strcmp(column->unit, "J") == 0;
    column->rank = (int)COUNT_OF(known_columns) + (is_residency        ? 0
                                                   : is_request        ? 1
                                                   : column->is_energy ? 3
                                                                       : 2);
    column->is_state = is_residency || is_request;
    if (column->is_state)
        column->title = pool_printf(&grid->pool, is_request ? "(%s)%%" : "%s%%", state + 1);
    for (size_t i = 0; i < COUNT_OF(known_columns); i++) {
        if (strcmp(column->key, known_columns[i].key) == 0) {
            column->title = known_columns[i].title;
            column->rank = (int)i;
        }
    }
    if (column->title)
        return;
    const char *shown = strcmp(column->unit, "fraction") == 0 ? "%"
                        : strcmp(column->unit, "Hz") == 0     ? "MHz"
                        : strcmp(column->unit, "B") == 0      ? "MiB"
                                                              : column->unit;
    column->title = *shown ? pool_printf(&grid->pool, "%s[%s]", column->key, shown) : column->key;
}

static struct column *column_for(struct grid *grid, const char *key, const char *unit)
{
    for (size_t i = 0; i < grid->column_count; i++)
        if (strcmp(grid->columns[i].key, key) == 0)
            return &grid->columns[i];
    struct column *columns = pool_grow(&grid->pool, grid->columns, grid->column_count, sizeof(*columns));
    if (!columns)
        return NULL;
    grid->columns = columns;
    struct column *column = &columns[grid->column_count];
    *column =
        (struct column){.key = pool_string(&grid->pool, key), .unit = unit, .index = grid->column_count++};
    describe(grid, column);
    return column;
}

static struct row *row_for(struct grid *grid, enum place place, int number)
{
    for (size_t i = grid->row_count; i-- > 0;)
        if (grid->rows[i].place == place && grid->rows[i].number == number)
            return &grid->rows[i];
    struct row *rows = pool_grow(&grid->pool, grid->rows, grid->row_count, sizeof(*rows));
    const struct channel **cells = pool_alloc(&grid->pool, grid->column_count * sizeof(struct channel *));
    if (!rows || !cells)
        return NULL;
    grid->rows = rows;
    rows[grid->row_count] = (struct row){place, number, cells};
    return &rows[grid->row_count++];
}

static bool lacks_an_input(const struct channel_set *channels, const struct channel *channel)
{
    char name[CHANNEL_NAME_MAX];
    for (const char *cursor = NULL; channel->formula && channel_next_input(channel, &cursor, name);) {
        const struct channel *input = channel_set_find(channels, name);
        if (!input || !channel_is_available(input))
            return true;
    }
    return false;
}

static bool is_shown(const struct channel_set *channels, const struct channel *channel)
{
    return channel_is_available(channel) && !lacks_an_input(channels, channel) &&
           !(channel->flags & CHANNEL_DETAIL) && strcmp(channel->name, "wall-time") != 0;
}

static int by_rank(const void *left, const void *right)
{
    const struct column *a = left;
    const struct column *b = right;
    return a->rank != b->rank ? a->rank - b->rank : (a->index > b->index) - (a->index < b->index);
}

static int by_place(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;
    return a->place != b->place ? (int)a->place - (int)b->place : a->number - b->number;
}

bool grid_build(struct grid *grid, const struct channel_set *channels)
{
    /* A row's size is known only once all columns are. */
    for (int pass = 0; pass < 2; pass++) {
        if (pass == 1)
            row_for(grid, PLACE_MACHINE, 0);
        for (size_t i = 0; i < channels->count && !grid->pool.failed; i++) {
            const struct channel *channel = channels->items[i];
            struct position position = position_of(channel);
            struct column *column =
                is_shown(channels, channel) ? column_for(grid, position.key, channel->unit) : NULL;
            struct row *row = column && pass == 1 ? row_for(grid, position.place, position.number) : NULL;
            if (row) {
                row->cells[column->index] = channel;
                column->places |= 1U << position.place;
            }
        }
    }
    if (grid->pool.failed)
        return false;
    if (grid->column_count)
        qsort(grid->columns, grid->column_count, sizeof(*grid->columns), by_rank);
    qsort(grid->rows, grid->row_count, sizeof(*grid->rows), by_place);
    return true;
}

void grid_free(struct grid *grid)
{
    pool_free(&grid->pool);
}

const struct value *frame_value(const struct frame *frame, const struct row *row, const struct column *column)
{
    const struct channel *channel = row->cells[column->index];
    return channel ? frame->values[channel_index(channel)] : NULL;
}

int column_width(const struct column *column)
{
    int least = *column->unit ? 5 + (strcmp(column->unit, "W") == 0) : 13;
    int title = (int)display_width(column->title);
    return title > least ? title : least;
}

void add_title(struct text *out, const struct column *column)
{
    text_printf(out, " %*s%s ", column_width(column) - (int)display_width(column->title), "", column->title);
}

/* Thousands of these go into one frame of a large machine, which printf would make the greater part of its
 * cost. */
static void add_fixed(struct text *out, double number, int decimals, int width)
{
    char digits[48];
    char *first = digits + sizeof(digits);
    double scaled = round(fabs(number) * (decimals == 2 ? 100 : decimals ? 10 : 1));
    uint64_t rest = scaled < 1e18 ? (uint64_t)scaled : 0;
    for (int place = 0; rest || place <= decimals; place++, rest /= 10) {
        if (decimals && place == decimals)
            *--first = '.';
        *--first = (char)('0' + rest % 10);
    }
    if (number < 0 && scaled > 0)
        *--first = '-';
    size_t length = (size_t)(digits + sizeof(digits) - first);
    text_pad(out, width + 1 - (int)length > 0 ? (size_t)(width + 1) - length : 1);
    text_append(out, first, length);
}

void add_number(struct text *out, const struct column *column, double number, enum erg_status status)
{
    const char *unit = column->unit;
    int width = column_width(column);
    if (!(fabs(number) < 1e15)) {
        text_pad(out, (size_t)width);
        text_add(out, "- ");
        return;
    }
    if (strcmp(unit, "fraction") == 0)
        add_fixed(out, 100 * number, 1, width);
    else if (strcmp(unit, "Hz") == 0 || strcmp(unit, "B") == 0)
        add_fixed(out, number / (*unit == 'B' ? 1048576 : 1e6), 0, width);
    else if (strcmp(unit, "W") == 0 || strcmp(unit, "\u00b0C") == 0)
        add_fixed(out, number, *unit == 'W' && number < 10 ? 2 : 1, width);
    else if (!*unit || fabs(number) >= 1e4)
        add_fixed(out, number, 0, width);
    else
        text_printf(out, " %*.4g", width, number);
    const char mark = status_mark(status);
    text_append(out, &mark, 1);
}

void add_cell(struct text *out, const struct column *column, const struct value *value)
{
    add_number(out, column, value ? value->public.value : NAN,
               value ? value->public.status : ERG_UNAVAILABLE);
}

const char *grid_state_legend(const struct grid *grid)
{
    if (grid->has_residency && grid->has_requests)
        return "C6% is hardware residency; (C6)% is what the kernel requested";
    if (grid->has_requests)
        return "C-states in brackets are the kernel's requests, not hardware residency";
    return grid->has_residency ? "C-states are hardware residency" : NULL;
}
