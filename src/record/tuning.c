#include "record/tuning.h"

const char *const tuning_goal_names[2] = {"energy", "energy-delay"};

const struct tuning_estimate tuning_estimates[4] = {
    {"saving", offsetof(struct erg_tuned_region, saving)},
    {"slowdown", offsetof(struct erg_tuned_region, slowdown)},
    {"overall_saving", offsetof(struct erg_tuned_region, overall_saving)},
    {"overall_slowdown", offsetof(struct erg_tuned_region, overall_slowdown)},
};

struct erg_estimate *tuning_estimate_at(const struct erg_tuned_region *region, size_t index)
{
    return (struct erg_estimate *)((uintptr_t)region + tuning_estimates[index].offset);
}

void tuning_report_add(struct tuning_report *tuning, const struct erg_tuned_region *region, struct pool *pool)
{
    struct erg_tuned_region *regions = pool_grow(pool, tuning->regions, tuning->count, sizeof(*regions));
    if (!regions)
        return;
    tuning->regions = regions;
    struct erg_tuned_region *copy = &regions[tuning->count++];
    *copy = *region;
    copy->name = pool_string(pool, region->name);
    copy->outcome = pool_string(pool, region->outcome);
    copy->settings = pool_string(pool, region->settings);
}

struct tuning_report tuning_report_copy(const struct tuning_report *tuning, struct pool *pool)
{
    struct tuning_report copy = *tuning;
    copy.goal = pool_string(pool, tuning->goal);
    copy.note = pool_string(pool, tuning->note);
    copy.regions = NULL;
    copy.count = 0;
    for (size_t i = 0; i < tuning->count; i++)
        tuning_report_add(&copy, &tuning->regions[i], pool);
    return copy;
}

static void put_region(struct json *json, const struct erg_tuned_region *region)
{
    json_object_open(json, NULL);
    json_put_string(json, "name", region->name);
    json_put_string(json, "outcome", region->outcome);
    json_put_string(json, "settings", region->settings);
    json_put_number(json, "calls", (double)region->calls);
    json_put_number(json, "overruled_calls", (double)region->overruled_calls);
    json_put_number(json, "workload_changes", (double)region->workload_changes);
    for (size_t i = 0; region->calls && i < COUNT_OF(tuning_estimates); i++) {
        const struct erg_estimate *estimate = tuning_estimate_at(region, i);
        json_object_open(json, tuning_estimates[i].key);
        json_put_number(json, "value", estimate->value);
        json_put_number(json, "low", estimate->low);
        json_put_number(json, "high", estimate->high);
        json_object_close(json);
    }
    json_object_close(json);
}

void tuning_report_put_members(struct json *json, const struct tuning_report *tuning)
{
    json_put_string(json, "goal", tuning->goal);
    if (tuning->goal) {
        json_put_number(json, "max_slowdown", tuning->max_slowdown);
        json_put_number(json, "switch_cost", tuning->switch_cost);
        json_put_number(json, "shortest_region", tuning->shortest_region);
    }
    json_put_optional(json, "note", tuning->note);
    json_array_open(json, "regions");
    for (size_t i = 0; i < tuning->count; i++)
        put_region(json, &tuning->regions[i]);
    json_array_close(json);
}
