#include "compare/result.h"

#include <math.h>

struct comparison_row *comparison_add_row(struct comparison *comparison, const char *item,
                                          const char *channel, const char *unit)
{
    struct pool *pool = &comparison->pool;
    struct comparison_row *rows = pool_grow(pool, comparison->rows, comparison->row_count, sizeof(*rows));
    struct comparison_cell *cells = pool_alloc(pool, comparison->subject_count * sizeof(*cells));
    if (!rows || !cells)
        return NULL;
    for (size_t i = 0; i < comparison->subject_count; i++) {
        struct comparison_cell *cell = &cells[i];
        cell->status = ERG_UNAVAILABLE;
        cell->value = cell->low = cell->high = cell->mean = cell->deviation = cell->min = cell->max = NAN;
        cell->ratio = cell->ratio_low = cell->ratio_high = NAN;
    }
    comparison->rows = rows;
    rows[comparison->row_count] = (struct comparison_row){pool_string(pool, item), pool_string(pool, channel),
                                                          pool_string(pool, unit ? unit : ""), cells, false};
    return &rows[comparison->row_count++];
}

void comparison_add_note(struct comparison *comparison, const char *format, ...)
{
    struct pool *pool = &comparison->pool;
    const char **notes = pool_grow(pool, comparison->notes, comparison->note_count, sizeof(*notes));
    if (!notes)
        return;
    va_list arguments;
    va_start(arguments, format);
    notes[comparison->note_count++] = pool_vprintf(pool, format, arguments);
    va_end(arguments);
    comparison->notes = notes;
}
