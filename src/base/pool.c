#include "base/pool.h"

#include "base/text.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 4000, FIRST_CAPACITY = 8 };

struct pool_block {
    struct pool_block *next;
    size_t used, size;
    alignas(max_align_t) char data[];
};

void *pool_alloc(struct pool *pool, size_t size)
{
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    struct pool_block *block = pool->blocks;
    if (!block || block->size - block->used < size) {
        bool large = size > BLOCK_BYTES / 2;
        block = calloc(1, sizeof(*block) + (large ? size : BLOCK_BYTES));
        if (!block) {
            pool->failed = true;
            return NULL;
        }
        block->size = large ? size : BLOCK_BYTES;
        /* A large block is full at once, so the one in use stays in front. */
        struct pool_block **link = large && pool->blocks ? &pool->blocks->next : &pool->blocks;
        block->next = *link;
        *link = block;
    }
    block->used += size;
    return block->data + block->used - size;
}

void *pool_copy(struct pool *pool, const void *data, size_t size)
{
    void *copy = pool_alloc(pool, size);
    return copy && size ? memcpy(copy, data, size) : copy;
}

void *pool_grow(struct pool *pool, void *items, size_t count, size_t item_size)
{
    bool full = count == 0 || (count >= FIRST_CAPACITY && (count & (count - 1)) == 0);
    if (!full)
        return items;
    void *grown = pool_alloc(pool, (count ? 2 * count : FIRST_CAPACITY) * item_size);
    return grown && count ? memcpy(grown, items, count * item_size) : grown;
}

const char *pool_string(struct pool *pool, const char *string)
{
    if (!string)
        return NULL;
    const char *copy = pool_copy(pool, string, strlen(string) + 1);
    return copy ? copy : "";
}

const char *pool_vprintf(struct pool *pool, const char *format, va_list arguments)
{
    struct text text = {0};
    text_vprintf(&text, format, arguments);
    pool->failed |= text.failed;
    const char *string = pool_string(pool, text_string(&text));
    text_free(&text);
    return string;
}

const char *pool_printf(struct pool *pool, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *string = pool_vprintf(pool, format, arguments);
    va_end(arguments);
    return string;
}

void pool_free(struct pool *pool)
{
    for (struct pool_block *block = pool->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    *pool = (struct pool){0};
}
