/* Anyone's bytes in GitHub's Markdown, where they stay text: no markup, HTML, link or mention. */
#pragma once

#include "base/text.h"

void markdown_prose(struct text *out, const char *string);
void markdown_code(struct text *out, const char *string, bool in_table);
