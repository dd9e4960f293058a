/* Memory that is freed all at once. A zeroed struct is an empty pool. */
#pragma once

#include "base/util.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

struct pool {
    struct pool_block *blocks;
    bool failed; /* an allocation has failed, so one check can follow many calls */
};

/* Zeroed and aligned for any type; NULL when memory runs out. */
void *pool_alloc(struct pool *pool, size_t size);
void *pool_copy(struct pool *pool, const void *data, size_t size);

/* Returns an array that holds `items` and has room for one more, or NULL. For arrays only ever grown by it.
 */
void *pool_grow(struct pool *pool, void *items, size_t count, size_t item_size);

/* These give "" when memory runs out. pool_string passes NULL through. */
const char *pool_string(struct pool *pool, const char *string);
const char *pool_printf(struct pool *pool, const char *format, ...) PRINTF_LIKE(2, 3);
const char *pool_vprintf(struct pool *pool, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

void pool_free(struct pool *pool);
