/* How a summary for people shows metrics. */
#pragma once

#include "report/summary.h"

/* A metric's place in a list in which top-down's level 2 stands under its parent. */
struct metric_row {
    const struct channel *channel;
    const char *label; /* indented for level 2 */
};

struct metric_rows {
    struct metric_row *items;
    size_t count;
};

struct metric_rows metric_rows_of(const struct channel *const *metrics, size_t count, struct pool *pool);

/* Whether it is a metric that was asked for and that this machine cannot give. */
bool is_lacking_metric(const struct value *value);
/* One line for each cause, with its fix. */
void render_lacking_metrics(const struct erg_values *values, struct text *out);

struct shown_region {
    const struct region *region;
    struct erg_values values;
};

/* A row for each metric and a column for each region. Returns a bit for each status that it shows. */
unsigned render_region_metrics(struct metric_rows rows, const struct shown_region *regions, size_t count,
                               struct text *out);
