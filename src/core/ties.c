#include "core/ties.h"

#include <string.h>

static bool is_counter(const struct channel *channel)
{
    return channel->flags & CHANNEL_MULTIPLEXED && channel_is_available(channel);
}

/* Returns how many counters it newly reached. */
static size_t reach_inputs(const struct channel_set *set, const struct channel *channel, bool *reached)
{
    if (!channel || reached[channel_index(channel)])
        return 0;
    reached[channel_index(channel)] = true;
    size_t counters = is_counter(channel);
    char name[CHANNEL_NAME_MAX];
    for (const char *cursor = NULL;
         channel_is_available(channel) && channel_next_input(channel, &cursor, name);)
        counters += reach_inputs(set, channel_set_find(set, name), reached);
    return counters;
}

static bool is_tied_already(const struct channel_set *set, const bool *reached)
{
    uint64_t same = UINT64_MAX;
    for (size_t i = 0; i < set->count; i++)
        if (is_counter(set->items[i]))
            same &= reached[i] ? set->items[i]->ties : ~set->items[i]->ties;
    return same != 0;
}

void ties_mark(struct channel_set *set)
{
    bool *reached = pool_alloc(&set->pool, set->count * sizeof(*reached));
    for (size_t i = 0; i < set->count; i++)
        set->items[i]->ties = 0;
    for (size_t f = 0, used = 0; reached && f < set->count && used < MOST_TIES; f++) {
        if (set->items[f]->kind != CHANNEL_FORMULA)
            continue;
        memset(reached, 0, set->count * sizeof(*reached));
        if (reach_inputs(set, set->items[f], reached) < 2 || is_tied_already(set, reached))
            continue;
        for (size_t i = 0; i < set->count; i++)
            set->items[i]->ties |= (uint64_t)(reached[i] && is_counter(set->items[i])) << used;
        used++;
    }
}
