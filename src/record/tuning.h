/* What the governor did in a run. */
#pragma once

#include "base/json.h"
#include "base/pool.h"

#include <ergmeter/tune.h>

/* A zeroed struct says that there was no governor. */
struct tuning_report {
    bool is_present;
    const char *goal; /* NULL where regions only had fixed settings */
    double max_slowdown;
    double switch_cost, shortest_region; /* seconds */
    const char *note;                    /* what went wrong, or NULL */
    struct erg_tuned_region *regions;
    size_t count;
};

/* By enum erg_tune_goal. */
extern const char *const tuning_goal_names[2];

/* The members of a region that are estimates, and their keys. */
struct tuning_estimate {
    const char *key;
    size_t offset;
};
extern const struct tuning_estimate tuning_estimates[4];
struct erg_estimate *tuning_estimate_at(const struct erg_tuned_region *region, size_t index);

/* These copy the strings. */
void tuning_report_add(struct tuning_report *tuning, const struct erg_tuned_region *region,
                       struct pool *pool);
struct tuning_report tuning_report_copy(const struct tuning_report *tuning, struct pool *pool);

/* Into an open object, the same in a record and in a report. */
void tuning_report_put_members(struct json *json, const struct tuning_report *tuning);
