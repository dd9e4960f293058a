/* Aligned columns for a terminal, and rows of CSV. Cells may hold anyone's bytes. */
#pragma once

#include "base/pool.h"
#include "base/text.h"

#include <stddef.h>

/* A zeroed struct is empty. */
struct table {
    struct pool pool;
    struct table_cell *cells;
    size_t count;
    size_t next_column;
};

void table_left(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);
void table_right(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);
void table_end_row(struct table *table);
/* Appends the rows, each after `indent`, and frees the table. A row's last cell does not widen a left column.
 */
void table_finish(struct table *table, const char *indent, struct text *out);

/* East Asian scripts and emoji take two columns. wcwidth would need the host's locale. */
size_t display_width(const char *string);

/* A value for people: "1.523 s", "14.2 MiB", "1,234,567". The result lives in `pool`. */
const char *format_quantity(struct pool *pool, double value, const char *unit);

/* One field and its comma. Text that a spreadsheet would run as a formula gets a leading apostrophe. */
void csv_text(struct text *out, const char *string);
/* Empty for NaN. */
void csv_number(struct text *out, double number);
void csv_end_row(struct text *out);
