/* The statements of a file that users type: without comments, continued lines joined, in ASCII syntax. */
#pragma once

#include "base/text.h"

struct lines {
    const char *at, *end;
    int next_line; /* start with 1 */
    bool (*starts_statement)(const char *line);
};

/* Replaces `statement`, which has no blanks at its ends. Returns its first line's number, or 0 at the end. */
int lines_next(struct lines *lines, struct text *statement);
