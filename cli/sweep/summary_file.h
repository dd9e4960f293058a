/* Takes a trial from what `ergmeter run --json` wrote. */
#pragma once

#include "sweep/log.h"

/* False if there is no such summary. */
bool summary_file_read(struct trial *trial, const char *path, struct pool *pool);
