/* A frame as rows that can be appended to a file or a pipe. */
#pragma once

#include "watch/grid.h"

void plain_headings(const struct grid *grid, const char *node, struct text *out);
void plain_rows(const struct grid *grid, const struct frame *frame, struct text *out);

/* `of` is "interval" or "total". */
void csv_headings(const struct grid *grid, struct text *out);
void csv_rows(const struct grid *grid, const struct frame *frame, const char *of, struct text *out);

/* `exit_status` is left out where it is negative. */
void json_line(const struct frame *frame, const char *of, int exit_status, struct text *out);
