/* A hash table from a name within an owner to a pointer. It keeps no copies. A zeroed struct is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

/* `owner` may be NULL. */
void *map_get(const struct map *map, const void *owner, const char *name);
/* Adds or replaces. False when memory runs out. */
bool map_put(struct map *map, const void *owner, const char *name, void *value);
void map_free(struct map *map);

static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
    return hash ^ (hash >> 32);
}

/* Inline, and by whole words, since a region edge may need it. */
static inline uint64_t hash_bytes(const char *bytes, size_t length)
{
    uint64_t word = 0;
    uint64_t hash = length;
    if (length >= 8) {
        for (size_t at = 0; at + 8 < length; at += 8) {
            memcpy(&word, bytes + at, 8);
            hash = hash_mix(hash, word);
        }
        memcpy(&word, bytes + length - 8, 8);
    } else {
        for (size_t at = 0; at < length; at++)
            word = word << 8 | (unsigned char)bytes[at];
    }
    return hash_mix(hash, word);
}
