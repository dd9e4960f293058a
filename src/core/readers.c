#include "core/readers.h"

#include "core/catalog.h"
#include "os/clock.h"

#include <errno.h>
#include <string.h>

static bool is_read(const struct channel *channel)
{
    return channel->source && channel_is_available(channel) && !channel_is_derived(channel);
}

static bool is_planned(const struct readers *readers, const char *source)
{
    for (size_t i = 0; i < readers->group_count; i++)
        if (strcmp(readers->channels[readers->groups[i].first]->source, source) == 0)
            return true;
    return false;
}

bool readers_plan(struct readers *readers, const struct channel_set *set,
                  bool (*wanted)(const struct channel *), struct pool *pool)
{
    *readers = (struct readers){.channels = pool_alloc(pool, set->count * sizeof(struct channel *))};
    for (size_t i = 0; readers->channels && i < set->count; i++) {
        const char *source = set->items[i]->source;
        if (!is_read(set->items[i]) || !wanted(set->items[i]) || is_planned(readers, source))
            continue;
        struct reader_group *groups = pool_grow(pool, readers->groups, readers->group_count, sizeof(*groups));
        if (!groups)
            return false;
        size_t first = readers->count;
        for (size_t j = i; j < set->count; j++)
            if (is_read(set->items[j]) && wanted(set->items[j]) && strcmp(set->items[j]->source, source) == 0)
                readers->channels[readers->count++] = set->items[j];
        readers->groups = groups;
        groups[readers->group_count++] =
            (struct reader_group){source_named(source), NULL, first, readers->count - first};
    }
    return readers->channels != NULL;
}

void readers_open_group(const struct readers *readers, struct reader_group *group,
                        const struct target *target, struct pool *pool)
{
    struct channel **channels = readers->channels + group->first;
    group->reader = group->source ? group->source->open(channels, group->count, target, pool) : NULL;
    for (size_t i = 0; !group->reader && i < group->count; i++)
        if (channel_is_available(channels[i]))
            channel_disable(channels[i], "it could not be opened", NULL);
}

void readers_open(struct readers *readers, const struct target *target, struct pool *pool)
{
    for (size_t i = 0; i < readers->group_count; i++)
        readers_open_group(readers, &readers->groups[i], target, pool);
}

void readers_read_group(const struct readers *readers, const struct reader_group *group,
                        struct reading *readings)
{
    if (group->reader)
        group->source->read(group->reader, clock_ticks(), readings);
    for (size_t i = 0; i < group->count; i++)
        if (!group->reader || !channel_is_available(readers->channels[group->first + i]))
            readings[i].error = ENODEV;
}

void readers_close_group(struct reader_group *group)
{
    if (group->reader && group->source->close)
        group->source->close(group->reader);
    group->reader = NULL;
}

void readers_close(struct readers *readers)
{
    for (size_t i = 0; i < readers->group_count; i++)
        readers_close_group(&readers->groups[i]);
}

bool readers_adopt(struct readers *own, const struct readers *plan, const struct reader_group *group,
                   struct catalog *catalog, struct pool *pool)
{
    *own = (struct readers){
        .channels = pool_alloc(pool, group->count * sizeof(struct channel *)),
        .count = group->count,
        .groups =
            pool_copy(pool, &(struct reader_group){group->source, NULL, 0, group->count}, sizeof(*group)),
        .group_count = 1,
    };
    if (!group->source || !own->channels || !own->groups)
        return false;
    for (size_t i = 0; i < group->count; i++) {
        const struct channel *found = catalog_find_again(catalog, plan->channels[group->first + i]);
        if (!found)
            return false;
        if (!(own->channels[i] = pool_copy(pool, found, sizeof(*found))))
            return false;
        own->channels[i]->ties = plan->channels[group->first + i]->ties;
        own->channels[i]->name = plan->channels[group->first + i]->name;
    }
    return true;
}
