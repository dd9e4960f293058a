/* Values as users write them. The parsers return 0, or an error from fail() that quotes the text. */
#pragma once

#include "base/text.h"

#include <stdbool.h>

/*
 * `unit` is "Hz" (1.6GHz, 1600 mhz), "W" (120W, 120), "B" (2GiB, 2G, 500MB, 4096) or "" (a whole number, the
 * only kind that may be negative).
 */
int quantity_parse(const char *text, const char *unit, double *number);
/* The same within a range, whose ends `min` and `max` stand for. */
int quantity_parse_within(const char *text, const char *unit, double least, double most, double *number);
/* Such as 1.6GHz: text that quantity_parse gives the same number for. */
void quantity_format(struct text *text, double number, const char *unit);

struct quantity_text {
    char string[40];
};

/* For a message: quantity_text(hertz, "Hz").string. */
struct quantity_text quantity_text(double number, const char *unit);

/* on or off, yes or no, true or false, 1 or 0. */
int switch_parse(const char *text, bool *on);
/* 5% gives 0.05. The sign is needed, and there is no upper limit. */
int percent_parse(const char *text, double *fraction);
