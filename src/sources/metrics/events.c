#include "sources/metrics/events.h"

#include "os/host.h"
#include "sources/perf/libpfm.h"
#include "sources/perf/probe.h"
#include "sources/perf/shared_reader.h"

#include <errno.h>
#include <string.h>

extern const struct source source_perf, source_perf_shared;

/* Such as ipc. A table's own formulas have probed theirs already. */
static void probe_inputs(struct catalog *catalog, struct channel *formula)
{
    char name[CHANNEL_NAME_MAX];
    const struct channel *input;
    for (const char *cursor = NULL;
         channel_is_available(formula) && channel_next_input(formula, &cursor, name);) {
        if (catalog_lookup(catalog, name, &input) < 0)
            continue;
        table_event_probe(catalog, name);
        if (!channel_is_available(input))
            channel_disable(formula, input->reason, input->fix);
    }
}

void table_event_probe(struct catalog *catalog, const char *name)
{
    struct pool *pool = &catalog->set.pool;
    struct channel *channel = channel_set_find(&catalog->set, name);
    if (channel && channel->kind == CHANNEL_FORMULA && !channel_is_metric(channel))
        probe_inputs(catalog, channel);
    if (!channel || !channel_is_available(channel) || channel_is_derived(channel))
        return;
    /* A copy, since opening adds the caveats again. */
    struct channel tried = *channel;
    if (source_named(channel->source) == &source_perf_shared) {
        perf_shared_probe(&tried, pool);
    } else if (source_named(channel->source) == &source_perf) {
        const struct perf_event *event = channel->detail;
        struct perf_member *members = pool_alloc(pool, event->count * sizeof(*members));
        if (members)
            perf_probe(&tried, &(struct target){.kind = TARGET_CALLER}, &(struct perf_places){&PERF_SELF, 1},
                       members, pool);
    }
    if (!channel_is_available(&tried))
        channel_disable(channel, tried.reason, tried.fix);
}

static int add_missing(struct catalog *catalog, const char *name, const char *reason, const char *fix)
{
    struct channel missing = {.name = name};
    channel_disable(&missing, reason, fix);
    catalog_add(catalog, &missing);
    return 0;
}

/*
 * Arm's driver takes any raw event, and one that the PMU lacks counts 0, as under an emulator or a
 * hypervisor's filter. But it lists the common events that the PMU has; every kernel since 5.1 knows those
 * below this number.
 */
static bool arm_pmu_lacks(const struct perf_event *event, const char *name)
{
    enum { ALWAYS_LISTED = 0x38 };
    const struct perf_code *code = event->codes;
    return event->count == 1 && starts_with(code->pmu->name, "armv") && code->config[0] < ALWAYS_LISTED &&
           sys_exists(PMU_FOLDER "/%s/events/cpu_cycles", code->pmu->name) &&
           !sys_exists(PMU_FOLDER "/%s/events/%s", code->pmu->name, name);
}

static int add_encoded(struct catalog *catalog, const char *name, const struct definition *event,
                       const char *encoding)
{
    struct pool *pool = &catalog->set.pool;
    struct perf_event parsed;
    int result = perf_event_parse(&parsed, encoding, pool);
    if (result == -ENOENT && strchr(encoding, ':') &&
        (result = libpfm_translate(encoding, &encoding, pool)) == 0)
        result = perf_event_parse(&parsed, encoding, pool);
    const char *problem = result == -ENOENT ? pool_printf(pool, "this machine has no event '%s'", encoding)
                          : result < 0      ? pool_string(pool, erg_error())
                                            : NULL;
    /* A virtual machine's PMU may lack a field that the real one has. */
    if (problem)
        return event->built_in ? add_missing(catalog, name, problem, NULL)
                               : definition_fail(event, "%s", problem);
    if (event->built_in && arm_pmu_lacks(&parsed, event->name))
        return add_missing(catalog, name, "this CPU does not count this event", NULL);
    bool shared = perf_event_is_shared(&parsed);
    struct channel channel =
        shared ? perf_shared_channel(&parsed, NULL, name, pool) : perf_event_channel(&parsed, name, pool);
    channel.encoding = encoding;
    channel.about = *event->about ? event->about : encoding;
    const struct source *asking = catalog->adding;
    catalog->adding = shared ? &source_perf_shared : &source_perf;
    catalog_add(catalog, &channel);
    catalog->adding = asking;
    return 0;
}

/* The generic event's refusal has the cause and its fix. */
static int add_without_pmu(struct catalog *catalog, const char *name)
{
    const struct channel *cycles;
    int result = catalog_lookup(catalog, "cycles", &cycles);
    if (result < 0)
        return result;
    table_event_probe(catalog, "cycles");
    return channel_is_available(cycles)
               ? add_missing(catalog, name, "sysfs does not show the CPU's PMU", NULL)
               : add_missing(catalog, name, cycles->reason, cycles->fix);
}

static int add_on_every_kind(struct catalog *catalog, const char *name, const struct definition *event,
                             struct perf_pmus kinds, const char *modifiers)
{
    struct pool *pool = &catalog->set.pool;
    const char *formula = "";
    for (size_t i = 0; i < kinds.count; i++) {
        const char *encoding = pool_printf(pool, "%s/%s/%s", kinds.items[i]->name, event->text, modifiers);
        int result = add_encoded(catalog, encoding, event, encoding);
        if (result < 0)
            return result;
        formula = pool_printf(pool, "%s%s{%s}", formula, i ? " + " : "", encoding);
    }
    catalog_add(catalog,
                &(struct channel){name, .about = event->text, .formula = formula, .kind = CHANNEL_FORMULA});
    return 0;
}

/* Intel's hybrid models without E-cores, or with them turned off in the firmware, are not hybrids to Linux.
 */
static bool has_only_plain_pmu(struct perf_pmus kinds)
{
    return kinds.count == 1 && strcmp(kinds.items[0]->name, "cpu") == 0;
}

/* The PMU that counts for a kind of core here; NULL where there is no such core, so nothing ran on one. */
static const char *pmu_for_kind(struct perf_pmus kinds, const char *pmu)
{
    if (!starts_with(pmu, "cpu_"))
        return pmu;
    if (has_only_plain_pmu(kinds))
        return strcmp(pmu, "cpu_core") == 0 ? "cpu" : NULL;
    for (size_t i = 0; i < kinds.count; i++)
        if (!starts_with(kinds.items[i]->name, "cpu_") || strcmp(kinds.items[i]->name, pmu) == 0)
            return pmu;
    return kinds.count ? NULL : pmu;
}

/* A hypervisor may hide the kinds of core, and still move its guest between them. */
static void doubt_kind_of_core(struct catalog *catalog, const char *name, struct perf_pmus kinds)
{
    struct channel *channel = channel_set_find(&catalog->set, name);
    if (channel && channel_is_available(channel) && has_only_plain_pmu(kinds) && host_is_virtual()) {
        channel->status = ERG_ESTIMATED;
        channel->reason = "this virtual machine is taken to have run on P-cores only";
    }
}

static void add_on_absent_kind(struct catalog *catalog, const char *name)
{
    catalog_add(catalog, &(struct channel){name, .about = "0, since no core of its kind is online",
                                           .formula = "0", .kind = CHANNEL_FORMULA});
}

const char *table_event_here(const char *name, void *context)
{
    struct catalog *catalog = context;
    struct pool *pool = &catalog->set.pool;
    const char *slash = strchr(name, '/');
    if (!slash || !starts_with(name, "cpu_"))
        return name;
    struct perf_pmus kinds = perf_pmus_core(pool);
    const char *kind = pool_printf(pool, "%.*s", (int)(slash - name), name);
    const char *event = pool_printf(pool, "%.*s", (int)strcspn(slash + 1, "/"), slash + 1);
    const char *pmu = pmu_for_kind(kinds, kind);
    if (pmu)
        return pmu == kind ? name : event;
    const char *stand_in = pool_printf(pool, "%s.%s", event, kind);
    add_on_absent_kind(catalog, stand_in);
    doubt_kind_of_core(catalog, stand_in, kinds);
    return stand_in;
}

int table_event_add(struct catalog *catalog, const char *name, const struct definition *event,
                    const char *modifiers)
{
    struct pool *pool = &catalog->set.pool;
    if (!event->pmu && !definition_is_terms(event))
        return add_encoded(catalog, name, event,
                           pool_printf(pool, "%s%s%s", event->text, *modifiers ? ":" : "", modifiers));
    struct perf_pmus kinds = perf_pmus_core(pool);
    if (kinds.count == 0)
        return add_without_pmu(catalog, name);
    if (!event->pmu && kinds.count > 1)
        return add_on_every_kind(catalog, name, event, kinds, modifiers);
    const char *pmu = event->pmu ? pmu_for_kind(kinds, event->pmu) : kinds.items[0]->name;
    int result = 0;
    if (pmu)
        result =
            add_encoded(catalog, name, event, pool_printf(pool, "%s/%s/%s", pmu, event->text, modifiers));
    else
        add_on_absent_kind(catalog, name);
    if (event->pmu && pmu != event->pmu)
        doubt_kind_of_core(catalog, name, kinds);
    return result;
}
