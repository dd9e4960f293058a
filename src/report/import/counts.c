#include "report/import/counts.h"

#include "base/text.h"
#include "core/energy.h"
#include "report/import/event_name.h"
#include "report/import/fields.h"

#include <math.h>

static const char HYBRID_SCALING[] = "perf scales a task's counts on each kind of core as if it had run "
                                     "there throughout: ratios within one kind "
                                     "hold, but not sums over both or their weights";

/* perf's own events, and those that ergmeter has under other names. Energy is of all packages, so has no
 * number. */
static const struct {
    const char *event;
    struct channel channel;
} renamed[] = {
    {"duration_time", {.name = "wall-time"}},
    {"user_time", {.name = "user-time"}},
    {"system_time", {.name = "system-time"}},
    {"power/energy-pkg/", {.name = "energy.package", .flags = CHANNEL_COMPONENT}},
    {"power/energy-ram/", {.name = "energy.dram", .flags = CHANNEL_COMPONENT}},
    {"power/energy-cores/", {.name = "energy.core", .inside = "energy.package"}},
    {"power_core/energy-core/", {.name = "energy.core", .inside = "energy.package"}},
    {"power/energy-gpu/", {.name = "energy.uncore", .inside = "energy.package"}},
    {"power/energy-psys/", {.name = "energy.psys", .flags = CHANNEL_WHOLE}},
};

struct builder {
    struct summary *summary;
    const struct stat_run *run;
    struct channel_set channels;
    struct tally *tallies;
    const char *modes; /* events with these modifiers go by their plain names */
};

static bool follows_task(const struct stat_run *run)
{
    return run->target && !starts_with(run->target, "'system wide") && !starts_with(run->target, "'CPU(s)");
}

/* The first of a name that has a value stays. */
static void put(struct builder *builder, const struct channel *channel, struct tally tally)
{
    const struct channel *known = channel_set_find(&builder->channels, channel->name);
    if (known && (channel_is_available(known) || !channel_is_available(channel)))
        return;
    struct tally *tallies =
        known ? builder->tallies
              : pool_grow(&builder->channels.pool, builder->tallies, builder->channels.count, sizeof(tally));
    const struct channel *added = tallies ? channel_set_put(&builder->channels, channel) : NULL;
    if (!added)
        return;
    builder->tallies = tallies;
    tallies[channel_index(added)] = tally;
}

static void put_seconds(struct builder *builder, const char *name, double seconds)
{
    if (!isnan(seconds))
        put(builder, &(struct channel){.name = name, .unit = "s"},
            (struct tally){.amount = seconds, .span = 1, .known = 1});
}

static bool counts_on_cores(const struct event_name *name)
{
    return !name->is_software && !strstr(name->body, "_time") && !strchr(name->body, ':') &&
           (!*name->pmu || starts_with(name->pmu, "cpu_"));
}

/* A formula must not mix modes, so only one set of them can have the plain names: the commonest. */
static const char *prevailing_modes(const struct event_name *names, size_t count)
{
    bool has_core_events = false;
    for (size_t i = 0; i < count; i++)
        has_core_events |= counts_on_cores(&names[i]);
    const char *best = "";
    size_t most = 0;
    for (size_t i = 0; i < count; i++) {
        size_t votes = 0;
        for (size_t j = i; j < count; j++)
            votes +=
                counts_on_cores(&names[j]) == has_core_events && strcmp(names[i].modes, names[j].modes) == 0;
        if (votes > most || (votes == most && !*names[i].modes)) {
            most = votes;
            best = names[i].modes;
        }
    }
    return best;
}

static const char *modes_caveat(const struct event_name *name, struct pool *pool)
{
    if (!*name->modes || name->is_clock)
        return NULL;
    if (strcmp(name->modes, "u") == 0)
        return "user mode only";
    return strcmp(name->modes, "k") == 0 ? "kernel mode only"
                                         : pool_printf(pool, "counted with the modifiers %s", name->modes);
}

static bool is_listed_without_modes(const struct event_name *name, const struct event_name *names,
                                    size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!*names[i].modes && strcmp(names[i].body, name->body) == 0 &&
            strcmp(names[i].pmu, name->pmu) == 0)
            return true;
    return false;
}

static struct channel channel_for(const struct builder *builder, const struct event_name *names, size_t index)
{
    struct pool *pool = &builder->summary->pool;
    const struct event_name *name = &names[index];
    struct event_name bare = *name;
    bare.modes = "";
    const char *plain = event_name_join(&bare, pool);
    for (size_t i = 0; i < COUNT_OF(renamed); i++)
        if (strcmp(plain, renamed[i].event) == 0)
            return renamed[i].channel;
    bool on_cores = counts_on_cores(name);
    if (strcmp(name->modes, builder->modes) == 0 &&
        (on_cores || !*name->modes || !is_listed_without_modes(name, names, builder->run->count)))
        return (struct channel){.name = plain, .reason = modes_caveat(name, pool)};
    if (on_cores && !*name->modes)
        return (struct channel){
            .name = event_name_join(&(struct event_name){name->pmu, name->body, .modes = "uk"}, pool)};
    return (struct channel){.name = event_name_join(name, pool)};
}

static void judge(struct channel *channel, const struct stat_count *count, const struct event_name *name,
                  struct pool *pool)
{
    if (!count->supported) {
        channel_disable(channel, "perf printed <not supported>", "count it on a machine that has this event");
    } else if (!count->rows) {
        channel_disable(channel, "perf printed <not counted>", "count for longer, or fewer events at a time");
    } else if (name->needs_kernel && *name->modes && !strchr(name->modes, 'k') && count->count == 0) {
        channel_disable(channel, "it happens in the kernel, which perf left out",
                        "run perf as root, or with kernel.perf_event_paranoid at 1");
    } else if (energy_is_channel(channel) && count->count == 0) {
        channel_disable(channel, "the counter did not advance in this time", "count for longer");
    } else if (count->missed_rows) {
        channel->status = ERG_ESTIMATED;
        channel->reason = pool_printf(pool, "too low: perf printed <not counted> in %zu of its %zu rows",
                                      count->missed_rows, count->missed_rows + count->rows);
    }
    channel->flags |= channel_is_available(channel) ? 0 : CHANNEL_FAULTY;
}

static struct imported_count add_count(struct builder *builder, const struct event_name *names, size_t index)
{
    /* perf rounds the share to 0.01%. */
    static const double LEAST_SHARE = 5e-5;
    const struct stat_count *count = &builder->run->counts[index];
    struct channel channel = channel_for(builder, names, index);
    double factor;
    const char *unit = base_unit(count->unit, &factor);
    channel.unit = unit ? unit : count->unit;
    judge(&channel, count, &names[index], &builder->summary->pool);
    double share = fmax(LEAST_SHARE, count->count > 0 ? count->counted / count->count : count->running);
    struct tally tally = {.amount = count->count * factor * share, .span = 1, .known = share};
    channel.flags |= share < 1 ? CHANNEL_MULTIPLEXED : 0;
    put(builder, &channel, tally);
    if (share < 1 && starts_with(names[index].pmu, "cpu_") &&
        (!builder->run->target || follows_task(builder->run)))
        summary_warn(builder->summary, HYBRID_SCALING, 0);
    return (struct imported_count){channel.name, tally, count->running,
                                   channel_is_available(&channel) && !count->missed_rows};
}

static const struct tally *tally_of(const struct builder *builder, const char *name)
{
    const struct channel *channel = channel_set_find(&builder->channels, name);
    return channel && channel_is_available(channel) ? &builder->tallies[channel_index(channel)] : NULL;
}

/* On whole CPUs perf's clocks count idle time too, and only a heading says that it was not so. */
static void add_cpu_time(struct builder *builder)
{
    const struct stat_run *run = builder->run;
    const struct tally *clock = tally_of(builder, "task-clock");
    if (follows_task(run) && clock && isnan(run->user + run->system))
        put_seconds(builder, "cpu-time", clock->amount / clock->known);
}

static void add_energy(struct builder *builder)
{
    struct channel_set *channels = &builder->channels;
    struct channel total = energy_total(channels);
    if (!channel_is_available(&total)) {
        total.flags |= CHANNEL_FAULTY;
        channel_disable(&total, "perf has no count of a package or of the platform",
                        "count power/energy-pkg/ too");
    }
    channel_set_put(channels, &total);
    for (size_t i = 0, count = channels->count; tally_of(builder, "wall-time") && i < count; i++) {
        if (energy_is_channel(channels->items[i])) {
            struct channel power = energy_mean_power(channels->items[i], &channels->pool);
            put(builder, &power, (struct tally){0});
        }
    }
}

static struct names command_of(const struct stat_run *run, struct pool *pool)
{
    const char **words = NULL;
    size_t count = 0;
    if (!follows_task(run) || *run->target != '\'')
        return (struct names){0};
    const char *end = run->target + strlen(run->target) - 1;
    for (const char *at = run->target + 1;
         at < end && (words = pool_grow(pool, words, count, sizeof(*words)));) {
        size_t length = strcspn(at, " ");
        words[count++] = pool_printf(pool, "%.*s", (int)(at + length < end ? (long)length : end - at), at);
        at += length + 1;
    }
    return (struct names){.items = words, .count = words ? count : 0};
}

void summary_add_stat_run(struct summary *summary, const struct stat_run *run, const char *subject,
                          struct imported_counts *counts)
{
    struct builder builder = {.summary = summary, .run = run};
    struct pool *pool = &summary->pool;
    struct event_name *names = pool_alloc(pool, run->count * sizeof(*names));
    counts->items = pool_alloc(pool, run->count * sizeof(*counts->items));
    if (pool->failed)
        return;
    bool has_energy = false;
    for (size_t i = 0; i < run->count; i++) {
        names[i] = event_name_parse(run->counts[i].event, pool);
        has_energy |= starts_with(names[i].pmu, "power") && starts_with(names[i].body, "energy-");
    }
    builder.modes = prevailing_modes(names, run->count);
    put_seconds(&builder, "wall-time", run->elapsed);
    put_seconds(&builder, "cpu-time", run->user + run->system);
    put_seconds(&builder, "user-time", run->user);
    put_seconds(&builder, "system-time", run->system);
    for (int energy = 0; energy < 2; energy++) {
        /* The total stands before its parts, and is filled in after them. */
        if (energy && has_energy)
            put(&builder, &(struct channel){.name = "energy", .unit = "", .status = ERG_UNAVAILABLE},
                (struct tally){0});
        for (size_t i = 0; i < run->count; i++)
            if (starts_with(names[i].pmu, "power") == energy)
                counts->items[i] = add_count(&builder, names, i);
        if (!energy)
            add_cpu_time(&builder);
    }
    counts->count = run->count;
    if (has_energy)
        add_energy(&builder);
    summary_add_run(summary, &(struct run_totals){.subject = subject,
                                                  .command = command_of(run, pool),
                                                  .ended = true,
                                                  .exit_status = -1,
                                                  .channels = &builder.channels,
                                                  .tallies = builder.tallies});
    pool->failed |= builder.channels.pool.failed;
    channel_set_free(&builder.channels);
}
