/* For `ergmeter list`: a CPU's table of metrics as it is written, whatever this machine can count. */
#pragma once

#include "base/json.h"
#include "command.h"
#include "metrics/table.h"

/* Whether the name matches one of the command's words, if it has any. */
bool list_wants(const struct arguments *arguments, const char *name);
/* The keys `cpu`, `table` and `groups`. */
void list_table_json(const struct metric_table *table, const struct arguments *arguments, struct json *json);
void list_groups_text(const struct metric_table *table, const struct arguments *arguments, struct text *out);
/* `list --cpu NAME`. Returns the exit status. */
int list_for_cpu(const struct arguments *arguments, const char *cpu);
