#include "report/record/read_tuning.h"

#include "report/record/lines.h"

#include <math.h>

static double member_count(const json_t *object, const char *key)
{
    return fmin(fmax(member_number(object, key, 0), 0), UINT32_MAX);
}

static void read_region(struct tuning_report *tuning, const json_t *item, struct pool *pool)
{
    struct erg_tuned_region region = {.name = member_string(item, "name"),
                                      .outcome = member_string(item, "outcome"),
                                      .settings = member_string(item, "settings"),
                                      .calls = (uint64_t)member_count(item, "calls"),
                                      .overruled_calls = (uint64_t)member_count(item, "overruled_calls"),
                                      .workload_changes = (unsigned)member_count(item, "workload_changes")};
    for (size_t i = 0; i < COUNT_OF(tuning_estimates); i++) {
        const json_t *estimate = json_object_get(item, tuning_estimates[i].key);
        *tuning_estimate_at(&region, i) =
            (struct erg_estimate){member_number(estimate, "value", NAN), member_number(estimate, "low", NAN),
                                  member_number(estimate, "high", NAN)};
    }
    if (region.outcome && region.settings)
        tuning_report_add(tuning, &region, pool);
}

struct tuning_report read_tuning(const json_t *line, struct pool *pool)
{
    struct tuning_report tuning = {.is_present = true,
                                   .goal = pool_string(pool, member_string(line, "goal")),
                                   .max_slowdown = member_number(line, "max_slowdown", NAN),
                                   .switch_cost = member_number(line, "switch_cost", NAN),
                                   .shortest_region = member_number(line, "shortest_region", NAN),
                                   .note = pool_string(pool, member_string(line, "note"))};
    const json_t *regions = json_object_get(line, "regions");
    for (size_t i = 0; i < json_array_size(regions); i++)
        read_region(&tuning, json_array_get(regions, i), pool);
    return tuning;
}
