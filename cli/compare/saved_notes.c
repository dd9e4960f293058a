#include "compare/saved_notes.h"

#include "base/text.h"
#include "compare/saved_choice.h"
#include "compare/saved_doubt.h"

#include <math.h>

enum { MOST_NAMED = 10 };

/* Names for one sentence. A zeroed struct is empty. */
struct listing {
    struct text text;
    size_t count;
};

static void list(struct listing *listing, const char *name)
{
    if (listing->count++ < MOST_NAMED)
        text_printf(&listing->text, "%s%s", listing->count > 1 ? ", " : "", name);
}

static void note_listing(struct comparison *comparison, const char *heading, struct listing *listing)
{
    if (listing->count > MOST_NAMED)
        text_printf(&listing->text, " and %zu more", listing->count - MOST_NAMED);
    if (listing->count)
        comparison_add_note(comparison, "%s: %s.", heading, text_string(&listing->text));
    comparison->pool.failed |= listing->text.failed;
    text_free(&listing->text);
}

static void note_allowance(struct comparison *comparison, const struct saved *saved)
{
    size_t fewest = SIZE_MAX;
    for (size_t s = 0; s < saved->side_count; s++)
        fewest = saved->sides[s].runs < fewest ? saved->sides[s].runs : fewest;
    if (fewest >= RUNS_FOR_SPREAD)
        comparison_add_note(comparison, "The sides were not run in turns, so a change in the machine between "
                                        "them looks like a change in the program.");
    else
        comparison_add_note(
            comparison,
            "With fewer than %d runs a side the noise between runs is unknown, so the intervals "
            "allow at least %g%% for it in %s. Save more runs to narrow them.",
            RUNS_FOR_SPREAD, 100 * saved_allowance(comparison->judged_channel), comparison->judged_channel);
}

static void note_side(struct comparison *comparison, const struct saved *saved, size_t s)
{
    const struct saved_side *side = &saved->sides[s];
    const char *name = comparison->subjects[s].name;
    const char *baseline_machine = saved->sides[0].machine;
    if (side->cut_short == side->runs)
        comparison_add_note(comparison, "%s %s, so its costs may be too low.", name, side->flaw);
    else if (side->cut_short)
        comparison_add_note(comparison, "%s: left out %zu of %zu runs; the first %s.", name, side->cut_short,
                            side->runs, side->flaw);
    if (side->machine && baseline_machine && strcmp(side->machine, baseline_machine) != 0)
        comparison_add_note(comparison, "Different machines: %s is from %s, and %s from %s.",
                            comparison->subjects[0].name, baseline_machine, name, side->machine);
    if (side->other_machine)
        comparison_add_note(comparison, "%s has runs from different machines: %s and %s.", name,
                            side->machine, side->other_machine);
    if (side->other_command)
        comparison_add_note(comparison, "%s has runs of different commands, taken as repeats: '%s' and '%s'.",
                            name, side->command, side->other_command);
    if (side->from_sysroot)
        comparison_add_note(comparison, "%s was measured under a sysroot.", name);
}

static void note_items(struct comparison *comparison, const struct saved *saved, size_t s)
{
    struct pool *pool = &comparison->pool;
    struct listing gone = {0}, added = {0}, recounted = {0}, unconverged = {0}, empty = {0};
    for (const struct saved_item *item = saved->items; item; item = item->next) {
        const struct saved_presence *first = &item->sides[0], *own = &item->sides[s];
        const char *label = item->name ? item->name : "the whole run";
        double first_calls = first->runs ? first->calls / first->runs : 0;
        double calls = own->runs ? own->calls / own->runs : 0;
        if (!first->runs != !own->runs)
            list(own->runs ? &added : &gone, label);
        else if (fabs(calls - first_calls) >= 0.5)
            list(&recounted, pool_printf(pool, "%s (%.0f, then %.0f)", label, first_calls, calls));
        if (own->unconverged)
            list(&unconverged, label);
        if (own->optimised_away)
            list(&empty, label);
    }
    const char *baseline = comparison->subjects[0].name, *name = comparison->subjects[s].name;
    note_listing(comparison, pool_printf(pool, "In %s but not in %s", baseline, name), &gone);
    note_listing(comparison, pool_printf(pool, "In %s but not in %s", name, baseline), &added);
    note_listing(comparison,
                 pool_printf(pool, "Totals of different numbers of calls in %s and %s", baseline, name),
                 &recounted);
    note_listing(comparison, pool_printf(pool, "Did not converge in %s", name), &unconverged);
    note_listing(comparison, pool_printf(pool, "Optimised away in %s", name), &empty);
}

static bool has_value(const struct saved_values *values)
{
    for (size_t i = 0; i < values->count; i++)
        if (values->items[i].status != ERG_UNAVAILABLE)
            return true;
    return false;
}

/* Once for each channel, at the first item that lacks it. */
static void note_channels(struct comparison *comparison, const struct saved *saved, const char *channels)
{
    struct map noted = {0};
    for (const struct saved_item *item = saved->items; item; item = item->next) {
        for (struct saved_channel *channel = item->channels; channel; channel = channel->next) {
            if (map_get(&noted, NULL, channel->name) || !saved_is_chosen(comparison, channels, channel->name))
                continue;
            struct listing sides = {0};
            const struct saved_value *cause = NULL;
            for (size_t s = 0; s < saved->side_count; s++) {
                if (!item->sides[s].runs || has_value(&channel->sides[s]))
                    continue;
                list(&sides, comparison->subjects[s].name);
                cause = cause ? cause : channel->sides[s].items;
            }
            if (!sides.count)
                continue;
            text_printf(&sides.text, " (%s)", cause && cause->reason ? cause->reason : "not measured");
            note_listing(comparison,
                         pool_printf(&comparison->pool, "%s%s%s is unavailable in", channel->name,
                                     item->name ? " of " : "", item->name ? item->name : ""),
                         &sides);
            comparison->pool.failed |= !map_put(&noted, NULL, channel->name, channel);
        }
    }
    map_free(&noted);
}

void saved_add_notes(struct comparison *comparison, const struct saved *saved, const char *channels)
{
    if (saved->side_count > 1)
        note_allowance(comparison, saved);
    for (size_t s = 0; s < saved->side_count; s++) {
        note_side(comparison, saved, s);
        note_items(comparison, saved, s);
    }
    note_channels(comparison, saved, channels);
}
