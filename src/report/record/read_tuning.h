/* A record's line of the type "tuning". */
#pragma once

#include "record/tuning.h"

#include <jansson.h>

struct tuning_report read_tuning(const json_t *line, struct pool *pool);
