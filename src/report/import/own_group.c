#include "report/import/own_group.h"

#include "report/import/identity.h"

#include <math.h>

/* The counts of one event, under whatever names. */
struct copies {
    size_t *indexes, count;
};

struct chooser {
    const struct channel_set *channels;
    const struct imported_counts *counts;
    struct copies **copies; /* by channel; NULL for one that is not a count */
    bool *needed;           /* by channel: the metric at hand depends on it */
};

static void find_copies(struct chooser *chooser, const struct metric_table *table, struct pool *pool)
{
    struct map by_identity = {0};
    for (size_t i = 0; i < chooser->counts->count; i++) {
        const struct imported_count *count = &chooser->counts->items[i];
        const struct channel *channel = channel_set_find(chooser->channels, count->name);
        /* The channels that ergmeter renames may have their value from elsewhere. */
        if (!count->whole || !channel || strstr(count->name, "-time"))
            continue;
        const char *identity = event_identity(table, count->name);
        struct copies *copies = map_get(&by_identity, NULL, identity);
        if (!copies && (copies = pool_alloc(pool, sizeof(*copies))))
            pool->failed |= !map_put(&by_identity, NULL, identity, copies);
        if (!copies || !(copies->indexes = pool_grow(pool, copies->indexes, copies->count, sizeof(size_t))))
            break;
        copies->indexes[copies->count++] = i;
        chooser->copies[channel_index(channel)] = copies;
    }
    map_free(&by_identity);
}

static void mark_needed(const struct chooser *chooser, const struct channel *channel)
{
    char input[CHANNEL_NAME_MAX];
    if (!channel || chooser->needed[channel_index(channel)])
        return;
    chooser->needed[channel_index(channel)] = true;
    for (const char *cursor = NULL;
         channel_is_derived(channel) && channel_next_input(channel, &cursor, input);)
        mark_needed(chooser, channel_set_find(chooser->channels, input));
}

/*
 * perf does not print its groups. But a group's events stand together and ran for the same share of the time,
 * so a copy is judged against those of the metric's events that occur least often.
 */
static size_t distance_from_metric(const struct chooser *chooser, size_t copy)
{
    const struct imported_count *counts = chooser->counts->items;
    size_t distance = 0;
    size_t fewest = SIZE_MAX;
    for (size_t i = 0; i < chooser->channels->count; i++)
        if (chooser->needed[i] && chooser->copies[i] && chooser->copies[i]->count < fewest)
            fewest = chooser->copies[i]->count;
    for (size_t i = 0; i < chooser->channels->count; i++) {
        if (!chooser->needed[i] || !chooser->copies[i] || chooser->copies[i]->count > fewest)
            continue;
        size_t anchor = chooser->copies[i]->indexes[0];
        distance += anchor > copy ? anchor - copy : copy - anchor;
        distance += fabs(counts[anchor].running - counts[copy].running) > 1e-6 ? chooser->counts->count : 0;
    }
    return distance;
}

/* False if the metric has no choice to make. */
static bool choose_copies(const struct chooser *chooser, const struct channel *metric, struct tally *tallies)
{
    bool any = false;
    memset(chooser->needed, 0, chooser->channels->count * sizeof(bool));
    mark_needed(chooser, metric);
    for (size_t i = 0; i < chooser->channels->count; i++) {
        const struct copies *copies = chooser->needed[i] ? chooser->copies[i] : NULL;
        size_t least = SIZE_MAX;
        for (size_t c = 0; copies && copies->count > 1 && c < copies->count; c++) {
            size_t distance = distance_from_metric(chooser, copies->indexes[c]);
            if (distance < least)
                tallies[i] = chooser->counts->items[copies->indexes[c]].tally;
            least = distance < least ? distance : least;
            any = true;
        }
    }
    return any;
}

void summary_use_own_groups(struct summary *summary, const struct imported_counts *counts,
                            const struct metric_table *table)
{
    struct pool *pool = &summary->pool;
    size_t count = summary->channels.count;
    struct chooser chooser = {&summary->channels, counts, pool_alloc(pool, count * sizeof(struct copies *)),
                              pool_alloc(pool, count * sizeof(bool))};
    struct tally *tallies = pool_alloc(pool, count * sizeof(*tallies));
    if (pool->failed)
        return;
    const struct run_totals *run = summary->first_run;
    for (size_t i = 0; i < run->channels->count; i++)
        tallies[channel_index(run->channels->items[i])] = run->tallies[i];
    find_copies(&chooser, table, pool);
    for (size_t i = 0; i < summary->values.count && !pool->failed; i++) {
        struct value *value = &summary->values.items[i];
        if (value->channel->kind != CHANNEL_FORMULA || !choose_copies(&chooser, value->channel, tallies))
            continue;
        struct pool scratch = {0};
        struct erg_values values =
            values_evaluate(&summary->channels, tallies, NULL, VALUES_OF_RUN, &scratch);
        const struct value *own = values_find(&values, value->public.name);
        if (own) {
            value->public = own->public;
            value->public.reason = pool_string(pool, own->public.reason);
            value->public.fix = pool_string(pool, own->public.fix);
        }
        pool->failed |= scratch.failed;
        pool_free(&scratch);
    }
}
