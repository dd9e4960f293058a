/* A grid as the log and the report give it. */
#pragma once

#include "base/json.h"
#include "sweep/grid.h"

#include <jansson.h>

/* Members of the open object. */
void grid_put(struct json *json, const struct sweep_grid *grid);
/* The member "settings": a point's value on each axis. */
void grid_put_point(struct json *json, const struct sweep_grid *grid, size_t point);
/* False if it is not what grid_put wrote. */
bool grid_take(struct sweep_grid *grid, const json_t *object);
