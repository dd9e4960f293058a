/* libpfm4's event names, such as INST_RETIRED:ANY_P:u. The library is loaded on first use. */
#pragma once

#include "base/pool.h"

/* Returns 0, or an error from fail() that says why it cannot serve. */
int libpfm_load(void);

/*
 * Gives the same event in perf's spelling, from `pool`. Returns 0; -ENOENT from fail() if the library is
 * missing or knows no such event for this CPU; or -EINVAL from fail().
 */
int libpfm_translate(const char *name, const char **translated, struct pool *pool);
