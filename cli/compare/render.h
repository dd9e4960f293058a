/* The forms of a comparison. Each appends a judged `struct comparison` to `out`. */
#pragma once

#include "base/text.h"

void comparison_text(const void *result, struct text *out);
void comparison_markdown(const void *result, struct text *out);
void comparison_json(const void *result, struct text *out);
void comparison_csv(const void *result, struct text *out);
