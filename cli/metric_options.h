/* The options that choose metrics and add users' own. */
#pragma once

#include "command.h"
#include "core/meter.h"

// clang-format off
#define OPTION_METRICS {'m', "metrics", "LIST", "add these metrics or groups, such as topdown,cache"}
#define OPTION_METRICS_FILE {0, "metrics-file", "FILE", "read your own events and metrics from FILE"}
// clang-format on

/*
 * Adds the files to ERGMETER_METRICS, by absolute paths, for this process and its children. Call it before
 * any thread or command is started. These return 0, or an error from fail().
 */
int metric_files_apply(const struct arguments *arguments);
/* Checks the files that were given, and selects what -m names. */
int metric_options_select(struct meter *meter, const struct arguments *arguments, unsigned selection_flags);
