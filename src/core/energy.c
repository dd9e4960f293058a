#include "core/energy.h"

#include "base/text.h"

#include <string.h>

enum { DEEPEST_NESTING = 8 };

bool energy_is_channel(const struct channel *channel)
{
    return channel->unit && strcmp(channel->unit, "J") == 0 &&
           (strcmp(channel->name, "energy") == 0 || starts_with(channel->name, "energy."));
}

struct channel energy_mean_power(const struct channel *energy, struct pool *pool)
{
    struct channel power = {
        .name = pool_printf(pool, "power%s", energy->name + strlen("energy")),
        .unit = "W",
        .about = pool_printf(pool, "mean power of %s", energy->name),
        .formula = pool_printf(pool, "{%s} / {wall-time}", energy->name),
        .kind = CHANNEL_FORMULA,
        .scope = energy->scope,
        .flags = energy->flags & CHANNEL_DETAIL,
    };
    if (!channel_is_available(energy))
        channel_disable(&power, energy->reason, energy->fix);
    return power;
}

static bool is_component(const struct channel *channel)
{
    return channel_is_available(channel) && channel->flags & CHANNEL_COMPONENT;
}

static bool lies_inside_component(const struct channel_set *set, const struct channel *channel)
{
    for (int depth = 0; depth < DEEPEST_NESTING && channel->inside; depth++) {
        channel = channel_set_find(set, channel->inside);
        if (!channel)
            return false;
        if (is_component(channel))
            return true;
    }
    return false;
}

/* A meter at the wall covers more than the board's own, and any meter beats an estimate. */
static const struct channel *widest_whole(const struct channel_set *set)
{
    const struct channel *widest = NULL;
    for (size_t i = 0; i < set->count; i++) {
        const struct channel *channel = set->items[i];
        if (channel_is_available(channel) && channel->flags & CHANNEL_WHOLE &&
            (!widest || widest->status == ERG_ESTIMATED || strcmp(channel->name, "energy.node") == 0))
            widest = channel;
    }
    return widest;
}

/* A sensor that is there but locked says more than one that is absent. A withheld one speaks for itself. */
static const struct channel *best_explanation(const struct channel_set *set)
{
    const struct channel *first = NULL;
    for (size_t i = 0; i < set->count; i++) {
        const struct channel *channel = set->items[i];
        if (!energy_is_channel(channel) || channel_is_available(channel) || channel->flags & CHANNEL_WITHHELD)
            continue;
        if (channel->flags & (CHANNEL_COMPONENT | CHANNEL_WHOLE))
            return channel;
        first = first ? first : channel;
    }
    return first;
}

/* Hardware that is there and would count, if it could be read. */
static void note_left_out(struct channel *total, struct channel_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        const struct channel *channel = set->items[i];
        if (channel_is_available(channel) || !(channel->flags & CHANNEL_COMPONENT) ||
            !energy_is_channel(channel) || lies_inside_component(set, channel))
            continue;
        total->reason = pool_printf(&set->pool, "leaves out %s: %s", channel->name, channel->reason);
        total->fix = channel->fix;
        return;
    }
}

struct channel energy_total(struct channel_set *set)
{
    struct channel total = {.name = "energy",
                            .unit = "J",
                            .about = "the components that do not overlap, added",
                            .kind = CHANNEL_SUM,
                            .scope = SCOPE_NODE};
    struct text parts = {0};
    for (size_t i = 0; i < set->count; i++)
        if (is_component(set->items[i]) && !lies_inside_component(set, set->items[i]))
            text_printf(&parts, "%s%s", parts.length ? " " : "", set->items[i]->name);
    const struct channel *whole = widest_whole(set);
    if (parts.length) {
        total.parts = pool_string(&set->pool, text_string(&parts));
        note_left_out(&total, set);
    } else if (whole) {
        total.parts = whole->name;
    } else {
        const struct channel *missing = best_explanation(set);
        total.flags |= missing ? missing->flags & CHANNEL_FAULTY : 0;
        channel_disable(&total, missing ? missing->reason : "no energy sensor was found",
                        missing ? missing->fix : NULL);
    }
    text_free(&parts);
    return total;
}
