/* Takes a trial from what `ergmeter run --json` wrote. */
#pragma once

#include "sweep/log.h"

/* `channel` is the one to take for energy. False if there is no such summary. */
bool summary_file_read(struct trial *trial, const char *path, const char *channel, struct pool *pool);
