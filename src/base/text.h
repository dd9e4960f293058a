/* A growing string, and numbers as text, whatever the host's locale. A zeroed struct is empty. */
#pragma once

#include "base/util.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

struct text {
    char *data;
    size_t length, capacity;
    bool failed; /* memory ran out, and something is missing */
};

void text_append(struct text *text, const char *bytes, size_t length);
void text_add(struct text *text, const char *string);
void text_pad(struct text *text, size_t blanks);
void text_printf(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);
void text_vprintf(struct text *text, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
/* Whole numbers in full, others to 12 digits. */
void text_number(struct text *text, double number);
/* Someone else's bytes, made safe for a terminal: control characters and invalid UTF-8 become \xNN. */
void text_printable(struct text *text, const char *string);

const char *text_string(const struct text *text);
void text_clear(struct text *text);
/* Writes the text out and empties it. */
void text_drain(struct text *text, FILE *stream);
void text_free(struct text *text);

/* The length of the valid UTF-8 character at `bytes`, or 0. */
size_t utf8_length(const char *bytes);
/* strtod with a decimal point. */
double parse_double(const char *string, char **end);
bool starts_with(const char *string, const char *prefix);
/* NULL equals only NULL. */
bool strings_equal(const char *a, const char *b);
/* These two know only ASCII's letters. lower_case works in place. */
bool equals_ignoring_case(const char *a, const char *b);
char *lower_case(char *string);
