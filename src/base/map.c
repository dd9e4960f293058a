#include "base/map.h"

#include <stdlib.h>

struct map_entry {
    const void *owner;
    const char *name;
    void *value;
};

static struct map_entry *probe(const struct map *map, const void *owner, const char *name)
{
    for (size_t at = hash_mix(hash_bytes(name, strlen(name)), (uintptr_t)owner);; at++) {
        struct map_entry *entry = &map->entries[at & (map->capacity - 1)];
        if (!entry->name || (entry->owner == owner && strcmp(entry->name, name) == 0))
            return entry;
    }
}

static bool grow(struct map *map)
{
    struct map grown = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 32};
    grown.entries = calloc(grown.capacity, sizeof(*grown.entries));
    if (!grown.entries)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].name)
            *probe(&grown, map->entries[i].owner, map->entries[i].name) = map->entries[i];
    free(map->entries);
    *map = grown;
    return true;
}

void *map_get(const struct map *map, const void *owner, const char *name)
{
    return map->count ? probe(map, owner, name)->value : NULL;
}

bool map_put(struct map *map, const void *owner, const char *name, void *value)
{
    if (2 * map->count >= map->capacity && !grow(map))
        return false;
    struct map_entry *entry = probe(map, owner, name);
    map->count += !entry->name;
    *entry = (struct map_entry){owner, name, value};
    return true;
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}
