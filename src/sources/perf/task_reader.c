#include "sources/perf/task_reader.h"

#include "sources/perf/fit.h"
#include "sources/perf/pack.h"
#include "sources/perf/probe.h"
#include "sources/perf/refusal.h"
#include "sources/perf/topdown.h"

#include <errno.h>

#define NO_WITNESS UINT32_MAX
#define NO_CHANNEL UINT32_MAX

/* In place of an errno: that place has no such group. */
enum { ABSENT = -1 };

/* One channel on one PMU. A channel's parts are neighbours. */
struct part {
    uint32_t channel;
    uint32_t witness; /* the slot whose running time is the time spent on this kind of core */
};

struct task_reader {
    struct perf_group *groups; /* rows of the same events, with a group for each place */
    struct perf_group *only;   /* the group, if it is alone and fills in the readings itself */
    size_t rows, places;

    /* With one place and no hybrid, slots are the caller's readings. Otherwise these add them up. */
    struct reading *slots; /* the parts, then their witnesses */
    struct part *parts;
    size_t part_count, slot_count;
    uint64_t *lost; /* for each place and part: time enabled but not counting */
};

struct opening {
    struct task_reader *reader;
    struct channel *const *channels;
    struct perf_places places;
    struct perf_member *members; /* one for each part */
    struct perf_member *witnesses;
    size_t witness_count;
    bool user_reads;
    struct pool *pool;
};

static const struct perf_member *witness_of(const struct opening *opening, const struct perf_pmu *pmu)
{
    for (size_t i = 0; i < opening->witness_count; i++)
        if (opening->witnesses[i].pmu->type == pmu->type)
            return &opening->witnesses[i];
    return NULL;
}

/* It is pinned, so that it runs exactly while the task is on that kind of core. */
static uint32_t add_witness(struct opening *opening, const struct perf_code *code,
                            const struct target *target, size_t first_slot)
{
    const struct perf_member *known = witness_of(opening, code->pmu);
    if (known)
        return (uint32_t)known->slot;
    struct perf_member *witness = &opening->witnesses[opening->witness_count];
    *witness = (struct perf_member){.attr = perf_code_attr(code, PERF_USER),
                                    .pmu = code->pmu,
                                    .slot = first_slot + opening->witness_count++};
    perf_follow_target(&witness->attr, target);
    witness->attr.pinned = 1;
    return (uint32_t)witness->slot;
}

static void find_parts(struct opening *opening, size_t channels, size_t codes, const struct target *target)
{
    struct task_reader *reader = opening->reader;
    for (size_t c = 0; c < channels; c++) {
        const struct perf_event *event = opening->channels[c]->detail;
        struct perf_member *member = &opening->members[reader->part_count];
        size_t found = perf_probe(opening->channels[c], target, &opening->places, member, opening->pool);
        for (; found; found--, member++) {
            struct part part = {(uint32_t)c, NO_WITNESS};
            if (event->witnesses && target->kind != TARGET_CPUS)
                part.witness = add_witness(opening, &event->witnesses[member->slot], target, codes);
            if (member->role == PERF_SHARE)
                opening->channels[c]->flags |= CHANNEL_DRIFTS;
            member->slot = reader->part_count;
            reader->parts[reader->part_count++] = part;
        }
    }
    reader->slot_count = codes + opening->witness_count;
}

static bool choose_slots(struct opening *opening)
{
    struct task_reader *reader = opening->reader;
    bool adds = reader->places > 1;
    for (size_t i = 0; i < reader->part_count; i++) {
        adds |= perf_pmu_is_hybrid(opening->members[i].pmu);
        adds |= i > 0 && reader->parts[i].channel == reader->parts[i - 1].channel;
    }
    if (adds) {
        reader->slots = pool_alloc(opening->pool, reader->slot_count * sizeof(*reader->slots));
        reader->lost = pool_alloc(opening->pool, reader->places * reader->part_count * sizeof(uint64_t));
        return reader->slots && reader->lost;
    }
    for (size_t i = 0; i < reader->part_count; i++)
        opening->members[i].slot = reader->parts[i].channel;
    return true;
}

/*
 * On a hybrid, a move to the other kind of core between the check and the read could kill the program. Under
 * `slots`, rdpmc gives shares since the last read(2), and no counts.
 */
static bool reads_in_user_space(const struct opening *opening, const struct perf_member *leader)
{
    return opening->user_reads && leader->pmu->kind == PMU_CORE && !perf_pmu_is_hybrid(leader->pmu) &&
           leader->role == PERF_PLAIN;
}

static void refuse_member(const struct opening *opening, const struct perf_member *member, int error,
                          struct perf_place place)
{
    const struct task_reader *reader = opening->reader;
    for (size_t i = 0; i < reader->part_count; i++) {
        const struct part *part = &reader->parts[i];
        if (member->slot == (reader->slots ? i : part->channel) || member->slot == part->witness)
            perf_refuse(opening->channels[part->channel], error, member->pmu, &member->attr, place,
                        opening->pool);
    }
}

/* Opens one group at every place, or at none. */
static void open_row(struct opening *opening, const struct perf_member *members, size_t count)
{
    struct task_reader *reader = opening->reader;
    struct perf_group *row = &reader->groups[reader->rows * reader->places];
    struct perf_place place = PERF_SELF;
    int error = 0;
    bool any = false;
    for (size_t i = 0; i < reader->places && !error; i++) {
        place = opening->places.items[i];
        if (!perf_pmu_counts_at(members->pmu, place))
            continue;
        int result = perf_group_open(&row[i], members, count, place, reads_in_user_space(opening, members),
                                     opening->pool);
        any |= result == 0;
        error = result == -ESRCH ? 0 : result;
    }
    if (any && !error) {
        reader->rows++;
        return;
    }
    for (size_t i = 0; i < reader->places; i++)
        perf_group_close(&row[i]);
    for (size_t i = 0; i < count; i++)
        refuse_member(opening, &members[i], error ? error : -ESRCH, place);
}

/* The members of one PMU. */
struct candidates {
    const struct perf_member *members, *witness;
};

static bool run_together(void *context, const size_t *items, size_t count)
{
    const struct candidates *candidates = context;
    struct perf_member group[PERF_GROUP_MAX];
    if (count > PERF_GROUP_MAX)
        return false;
    for (size_t i = 0; i < count; i++)
        group[i] = candidates->members[items[i]];
    return perf_runs(group, count, candidates->witness, PERF_SELF);
}

static void open_rows_of_pmu(struct opening *opening, const struct perf_member *members, size_t count,
                             struct pool *scratch)
{
    const struct task_reader *reader = opening->reader;
    uint64_t *ties = pool_alloc(scratch, count * sizeof(*ties));
    for (size_t i = 0; ties && i < count; i++) {
        size_t channel = reader->slots ? reader->parts[members[i].slot].channel : members[i].slot;
        ties[i] = perf_member_ties(&members[i], opening->channels[channel]->ties);
    }
    struct candidates candidates = {members, witness_of(opening, members->pmu)};
    size_t rows = 0;
    const size_t *row_of =
        ties ? perf_pack(&(struct perf_packing){count, ties, run_together, &candidates}, &rows, scratch)
             : NULL;
    for (size_t row = 0; row_of && row < rows; row++) {
        struct perf_member group[PERF_GROUP_MAX];
        size_t size = 0;
        for (size_t i = 0; i < count; i++)
            if (row_of[i] == row)
                group[size++] = members[i];
        open_row(opening, group, perf_topdown_lead(group, size));
    }
}

static void open_rows(struct opening *opening, struct pool *scratch)
{
    struct perf_member *members = opening->members;
    size_t left = opening->reader->part_count;
    for (size_t i = 0; i < left; i++)
        if (reads_in_user_space(opening, &members[i]))
            perf_user_request(&members[i].attr);
    for (size_t same; left; members += same, left -= same) {
        same = perf_gather(members, left);
        open_rows_of_pmu(opening, members, same, scratch);
    }
    for (size_t i = 0; i < opening->witness_count; i++)
        open_row(opening, &opening->witnesses[i], 1);
}

static void drop_disabled_parts(const struct opening *opening)
{
    struct task_reader *reader = opening->reader;
    for (size_t i = 0; i < reader->part_count; i++)
        if (!channel_is_available(opening->channels[reader->parts[i].channel]))
            reader->parts[i].channel = NO_CHANNEL;
}

static int open_reader(struct opening *opening, size_t count, const struct target *target,
                       struct pool *scratch)
{
    int result = perf_places_find(&opening->places, target, scratch);
    if (result < 0)
        return result;
    size_t codes = 0;
    for (size_t c = 0; c < count; c++)
        codes += ((const struct perf_event *)opening->channels[c]->detail)->count;
    struct pool *pool = opening->pool;
    struct task_reader *reader = opening->reader = pool_alloc(pool, sizeof(*reader));
    opening->members = pool_alloc(scratch, codes * sizeof(*opening->members));
    opening->witnesses = pool_alloc(scratch, codes * sizeof(*opening->witnesses));
    if (!reader || scratch->failed || !(reader->parts = pool_alloc(pool, codes * sizeof(*reader->parts))))
        return -ENOMEM;
    reader->places = opening->places.count;
    find_parts(opening, count, codes, target);
    size_t most_rows = reader->part_count + opening->witness_count;
    reader->groups = pool_alloc(pool, most_rows * reader->places * sizeof(*reader->groups));
    if (!reader->groups || !choose_slots(opening))
        return -ENOMEM;
    open_rows(opening, scratch);
    if (scratch->failed) {
        perf_task_close(reader);
        return -ENOMEM;
    }
    drop_disabled_parts(opening);
    reader->only = reader->rows == 1 && !reader->slots ? reader->groups : NULL;
    return 0;
}

void *perf_task_open(struct channel *const *channels, size_t count, const struct target *target,
                     struct pool *pool)
{
    struct pool scratch = {0};
    struct opening opening = {.channels = channels,
                              .user_reads = target->kind == TARGET_CALLER && perf_user_wanted(),
                              .pool = pool};
    int result = open_reader(&opening, count, target, &scratch);
    pool_free(&scratch);
    for (size_t c = 0; result < 0 && c < count; c++)
        perf_refuse(channels[c], result, NULL, &(struct perf_event_attr){.exclude_kernel = 1},
                    (struct perf_place){target->id, -1}, pool);
    return result == 0 && opening.reader->rows ? opening.reader : NULL;
}

/*
 * Adds one channel's parts at one place. Each kind of core runs for its own share of the same enabled time.
 * The parts were started and read one after another, so the time lost is taken at its least, and never falls:
 * what was not multiplexed then shows no loss at all.
 */
static void add_parts(const struct task_reader *reader, size_t first, size_t end, uint64_t *lost,
                      struct reading *sum)
{
    uint64_t enabled = UINT64_MAX;
    uint64_t witnessed = 0;
    uint64_t running = 0;
    for (size_t i = first; i < end; i++) {
        const struct reading *slot = &reader->slots[i];
        uint32_t witness = reader->parts[i].witness;
        int error = slot->error || witness == NO_WITNESS ? slot->error : reader->slots[witness].error;
        if (error) {
            sum->error = error == ABSENT ? sum->error : error;
            continue;
        }
        sum->count += slot->count;
        running += slot->running;
        witnessed += witness == NO_WITNESS ? 0 : reader->slots[witness].running;
        enabled = slot->enabled < enabled ? slot->enabled : enabled;
    }
    if (sum->error || enabled == UINT64_MAX)
        return;
    enabled = reader->parts[first].witness == NO_WITNESS ? enabled : witnessed;
    *lost = enabled > running + *lost ? enabled - running : *lost;
    sum->running += running;
    sum->enabled += running + *lost;
}

static bool add_place(const struct task_reader *reader, size_t place, uint64_t ticks,
                      struct reading *readings)
{
    for (size_t i = 0; i < reader->slot_count; i++)
        reader->slots[i].error = ABSENT;
    /* The last to start is read first, so that its time lies within all the others'. */
    for (size_t row = reader->rows; row-- > 0;) {
        struct perf_group *group = &reader->groups[row * reader->places + place];
        if (group->counters != group->end)
            perf_group_read(group, ticks, reader->slots);
    }
    bool good = true;
    for (size_t first = 0, end; first < reader->part_count; first = end) {
        uint32_t channel = reader->parts[first].channel;
        for (end = first + 1; end < reader->part_count && reader->parts[end].channel == channel;)
            end++;
        if (channel == NO_CHANNEL)
            continue;
        if (place == 0)
            readings[channel] = (struct reading){0};
        add_parts(reader, first, end, &reader->lost[place * reader->part_count + first], &readings[channel]);
        good &= readings[channel].error == 0;
    }
    return good;
}

static __attribute__((noinline)) bool read_all(const struct task_reader *reader, uint64_t ticks,
                                               struct reading *readings)
{
    bool good = true;
    if (reader->slots)
        for (size_t place = 0; place < reader->places; place++)
            good &= add_place(reader, place, ticks, readings);
    else
        for (size_t row = 0; row < reader->rows; row++)
            good &= perf_group_read(&reader->groups[row], ticks, readings);
    return good;
}

bool perf_task_read(void *opaque, uint64_t ticks, struct reading *readings)
{
    const struct task_reader *reader = opaque;
    return reader->only ? perf_group_read(reader->only, ticks, readings) : read_all(reader, ticks, readings);
}

void perf_task_close(void *opaque)
{
    struct task_reader *reader = opaque;
    for (size_t i = 0; reader && i < reader->rows * reader->places; i++)
        perf_group_close(&reader->groups[i]);
}
