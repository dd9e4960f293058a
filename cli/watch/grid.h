/* Watched channels arranged as a table: a row for the machine and each package, GPU and core. */
#pragma once

#include "analysis/values.h"
#include "base/text.h"

enum place { PLACE_MACHINE, PLACE_PACKAGE, PLACE_GPU, PLACE_CORE, PLACES };

extern const char *const place_names[PLACES];

struct column {
    const char *key; /* the channel's name without its place, such as residency.C6 */
    const char *title;
    const char *unit;
    bool is_state;
    bool is_energy;  /* tables for people show its power instead */
    unsigned places; /* a bit for each place that has it */
    int rank;
    size_t index; /* among a row's cells */
};

struct row {
    enum place place;
    int number;
    const struct channel **cells; /* NULL where it has none */
};

struct grid {
    struct pool pool;
    struct column *columns;
    size_t column_count;
    struct row *rows; /* by place, then by number */
    size_t row_count;
    bool has_residency, has_requests;
};

/* False if memory runs out. */
bool grid_build(struct grid *grid, const struct channel_set *channels);
/* Whether the channel belongs to a single core. */
bool is_core_channel(const struct channel *channel);
void grid_free(struct grid *grid);

/* One interval, or the whole. */
struct frame {
    const struct value **values; /* indexed like the channels; NULL where there is none */
    const struct erg_values *list;
    double elapsed;
    const char *date, *time, *node;
};

const struct value *frame_value(const struct frame *frame, const struct row *row,
                                const struct column *column);

/* Wide enough for its title and its numbers. */
int column_width(const struct column *column);
void add_title(struct text *out, const struct column *column);
/* In the unit of the title, right-aligned, with the mark of its status; "-" where there is no number. */
void add_number(struct text *out, const struct column *column, double number, enum erg_status status);
void add_cell(struct text *out, const struct column *column, const struct value *value);

/* What the C-state columns mean, or NULL. */
const char *grid_state_legend(const struct grid *grid);
