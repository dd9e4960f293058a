/* A list of strings in a pool. A zeroed struct is empty. */
#pragma once

#include "base/pool.h"

struct names {
    const char **items;
    size_t count;
};

/* The string is not copied. If memory runs out, the list stays as it was and pool->failed tells. */
void names_add(struct names *names, const char *name, struct pool *pool);
