/* Channels put together by source, so that each source is read once for all of its own. */
#pragma once

#include "core/source.h"

struct reader_group {
    const struct source *source; /* NULL if this program does not have it */
    void *reader;                /* NULL unless open */
    size_t first, count;
};

struct readers {
    struct channel **channels; /* each group's are adjacent */
    size_t count;
    struct reader_group *groups;
    size_t group_count;
};

/* Takes the channels of the set that are read, are available and pass `wanted`. False if memory runs out. */
bool readers_plan(struct readers *readers, const struct channel_set *set,
                  bool (*wanted)(const struct channel *), struct pool *pool);

/* Channels that cannot be opened become unavailable, and say why. */
void readers_open_group(const struct readers *readers, struct reader_group *group,
                        const struct target *target, struct pool *pool);
void readers_open(struct readers *readers, const struct target *target, struct pool *pool);

/* One reading for each of the group's channels; those that are unavailable get an error. */
void readers_read_group(const struct readers *readers, const struct reader_group *group,
                        struct reading *readings);

void readers_close_group(struct reader_group *group);
void readers_close(struct readers *readers);

/*
 * Plans one group of another process's plan anew, with copies of this process's own channels of those names.
 * False if the catalog does not have them all from the same source.
 */
bool readers_adopt(struct readers *own, const struct readers *plan, const struct reader_group *group,
                   struct catalog *catalog, struct pool *pool);
