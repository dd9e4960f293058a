/* From a command as someone typed it to what is executed. Jobs live in the pool. */
#pragma once

#include "compare/launcher.h"

/* False if it takes a shell: anything but words, quotes and leading NAME=VALUE, or no such program. */
bool job_from_words(struct job *job, const char *line, struct pool *pool);
/* `shell` may have options, as in "bash -O extglob"; NULL is /bin/sh. Returns 0, or an error from fail(). */
int job_from_shell(struct job *job, const char *line, const char *shell, struct pool *pool);
