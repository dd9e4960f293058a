/* A summary for programs. Output is streamed, so a long series needs no memory. */
#pragma once

#include "base/json.h"
#include "report/summary.h"

/* False if memory ran out. */
bool export_json(const struct summary *summary, FILE *stream);
bool export_csv(const struct summary *summary, FILE *stream);

/* The member "values". */
void export_values(struct json *json, const struct erg_values *values);
