#include "sweep/grid_json.h"

#include "report/record/lines.h"

#include <math.h>

static void put_axis(struct json *json, const struct axis *axis)
{
    json_object_open(json, NULL);
    json_put_string(json, "name", axis->name);
    json_put_bool(json, "parameter", axis->is_parameter);
    json_put_bool(json, "in_command", axis->is_in_command);
    json_put_names(json, "values", axis->values);
    if (axis->unit) {
        json_put_string(json, "unit", axis->unit);
        json_array_open(json, "numbers");
        for (size_t i = 0; i < axis->values.count; i++)
            json_put_number(json, NULL, axis->numbers[i]);
        json_array_close(json);
    }
    json_object_close(json);
}

void grid_put(struct json *json, const struct sweep_grid *grid)
{
    json_put_names(json, "command", grid->command);
    json_array_open(json, "axes");
    for (size_t a = 0; a < grid->axis_count; a++)
        put_axis(json, &grid->axes[a]);
    json_array_close(json);
    json_put_names(json, "set", grid->fixed);
    json_put_names(json, "sensors", grid->sensors);
    json_put_string(json, "prepare", grid->prepare);
    json_put_string(json, "cleanup", grid->cleanup);
    json_put_number(json, "cooldown", grid->cooldown);
    json_put_number(json, "runs", (double)grid->runs);
    json_put_number(json, "search", grid->budget ? (double)grid->budget : NAN);
    json_put_string(json, "host", grid->host);
    json_put_string(json, "sysroot", grid->sysroot);
}

void grid_put_point(struct json *json, const struct sweep_grid *grid, size_t point)
{
    json_object_open(json, "settings");
    for (size_t a = 0; a < grid->axis_count; a++)
        json_put_string(json, grid->axes[a].name, grid_value(grid, point, a));
    json_object_close(json);
}

static bool take_names(struct names *names, const json_t *object, const char *key, struct pool *pool)
{
    const json_t *array = json_object_get(object, key);
    names->items = pool_alloc(pool, (json_array_size(array) + 1) * sizeof(char *));
    for (; names->items && names->count < json_array_size(array); names->count++)
        if (!(names->items[names->count] =
                  pool_string(pool, json_string_value(json_array_get(array, names->count)))))
            return false;
    return names->items && json_is_array(array);
}

static bool take_axis(struct axis *axis, const json_t *object, struct pool *pool)
{
    const json_t *numbers = json_object_get(object, "numbers");
    axis->name = pool_string(pool, member_string(object, "name"));
    axis->unit = pool_string(pool, member_string(object, "unit"));
    axis->is_parameter = json_is_true(json_object_get(object, "parameter"));
    axis->is_in_command = json_is_true(json_object_get(object, "in_command"));
    if (!axis->name || !take_names(&axis->values, object, "values", pool) || !axis->values.count)
        return false;
    axis->numbers = pool_alloc(pool, axis->values.count * sizeof(double));
    for (size_t i = 0; axis->numbers && i < axis->values.count; i++)
        axis->numbers[i] = json_number_value(json_array_get(numbers, i));
    return axis->numbers;
}

bool grid_take(struct sweep_grid *grid, const json_t *object)
{
    struct pool *pool = &grid->pool;
    const json_t *axes = json_object_get(object, "axes");
    double runs = member_number(object, "runs", 0), budget = member_number(object, "search", 0);
    if (!json_array_size(axes) || json_array_size(axes) > MOST_AXES || runs < 1 || runs > MOST_RUNS ||
        budget < 0 || budget > SEARCH_MAX_BUDGET)
        return false;
    for (; grid->axis_count < json_array_size(axes); grid->axis_count++)
        if (!take_axis(&grid->axes[grid->axis_count], json_array_get(axes, grid->axis_count), pool))
            return false;
    grid->runs = (size_t)runs;
    grid->budget = (size_t)budget;
    grid->cooldown = member_number(object, "cooldown", 0);
    grid->prepare = pool_string(pool, member_string(object, "prepare"));
    grid->cleanup = pool_string(pool, member_string(object, "cleanup"));
    grid->host = pool_string(pool, member_string(object, "host"));
    grid->sysroot = pool_string(pool, member_string(object, "sysroot"));
    return take_names(&grid->command, object, "command", pool) &&
           take_names(&grid->fixed, object, "set", pool) &&
           take_names(&grid->sensors, object, "sensors", pool) && grid_count_points(grid) == 0;
}
