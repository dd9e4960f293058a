/* Lines as perf printed them, before a terminal, a mail program or an editor had them. */
#pragma once

#include <stdio.h>

/*
 * Reads a line, without colours, mail quoting or blanks around it, and with the locales' separators in ASCII.
 * What does not fit is dropped. Returns 1, 0 at the end, or -1 at a zero byte.
 */
int clean_line_read(FILE *stream, char *line, size_t size);
