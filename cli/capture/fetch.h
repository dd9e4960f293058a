/* Reads one of the kernel's files without ever hanging on it. */
#pragma once

#include "base/text.h"

enum { FETCH_PATIENCE_SECONDS = 2 };

/* Returns 0 or a negative errno: -ETIME if a driver gives no answer, -EBADFD if it is no plain file. */
int fetch_file(struct text *content, const char *path);
