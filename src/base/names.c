#include "base/names.h"

void names_add(struct names *names, const char *name, struct pool *pool)
{
    const char **items = pool_grow(pool, names->items, names->count, sizeof(*items));
    if (!items)
        return;
    names->items = items;
    items[names->count++] = name;
}
