/* perf's event names: cycles:u, r01c2, sched:sched_switch, inst_retired, cpu/event=0x3c,inv/k. */
#include "base/error.h"
#include "sources/perf/generic.h"
#include "sources/perf/libpfm.h"
#include "sources/perf/refusal.h"
#include "sources/perf/terms.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#define TRACING_FOLDER "/sys/kernel/tracing/events"

static const struct perf_pmu software_pmu = {"software", PERF_TYPE_SOFTWARE, PMU_TASK, NULL};
static const struct perf_pmu tracepoint_pmu = {"tracepoint", PERF_TYPE_TRACEPOINT, PMU_TASK, NULL};

/* Where sysfs shows none, as in some containers, the kernel may still have one. */
static struct perf_pmus core_pmus_to_try(struct pool *pool)
{
    static const struct perf_pmu unseen = {"cpu", PERF_TYPE_RAW, PMU_CORE, NULL};
    static const struct perf_pmu *only_unseen[] = {&unseen};
    struct perf_pmus pmus = perf_pmus_core(pool);
    return pmus.count ? pmus : (struct perf_pmus){only_unseen, 1};
}

static int add_config(struct perf_event *event, const struct perf_pmu *pmu, uint64_t config,
                      struct pool *pool)
{
    struct perf_code *code = perf_event_add_code(event, pmu, pool);
    if (!code)
        return fail_no_memory();
    code->config[0] = config;
    return 0;
}

static int add_generic(struct perf_event *event, const struct perf_generic *generic, struct perf_pmus pmus,
                       struct pool *pool)
{
    event->about = generic->about;
    for (size_t i = 0; i < pmus.count; i++) {
        struct perf_code *code = perf_event_add_code(event, pmus.items[i], pool);
        if (!code)
            return fail_no_memory();
        perf_generic_encode(generic, code);
    }
    return 0;
}

static int add_raw(struct perf_event *event, uint64_t config, struct pool *pool)
{
    struct perf_pmus pmus = core_pmus_to_try(pool);
    event->about = "a raw event of the CPU";
    int result = 0;
    for (size_t i = 0; result == 0 && i < pmus.count; i++) {
        result = add_config(event, pmus.items[i], config, pool);
        if (result == 0 && !perf_pmu_is_hybrid(pmus.items[i]))
            event->codes[i].type = PERF_TYPE_RAW;
    }
    return result;
}

/* Channels have base units. */
static void take_unit(struct perf_event *event, const char *unit, struct pool *pool)
{
    static const struct {
        const char *kernels, *ours;
        double factor;
    } units[] = {
        {"Joules", "J", 1}, {"MiB", "B", 1 << 20}, {"MB", "B", 1e6}, {"Bytes", "B", 1}, {"ns", "s", 1e-9}};
    event->unit = pool_string(pool, unit);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strcmp(unit, units[i].kernels) == 0) {
            event->unit = units[i].ours;
            event->scale *= units[i].factor;
        }
    }
}

static int describe_sysfs_event(struct perf_event *event, const char *pmu, const char *name,
                                struct pool *pool)
{
    char text[128];
    if (sys_read_text(text, sizeof(text), PMU_FOLDER "/%s/events/%s.scale", pmu, name) >= 0) {
        char *end;
        event->scale = parse_double(text, &end);
        if (*end || !isfinite(event->scale) || event->scale <= 0)
            return fail(EINVAL, "the kernel gives its scale as '%s', which is not a positive number", text);
    }
    if (sys_read_text(text, sizeof(text), PMU_FOLDER "/%s/events/%s.unit", pmu, name) > 0)
        take_unit(event, text, pool);
    if (sys_exists(PMU_FOLDER "/%s/events/%s.snapshot", pmu, name))
        event->missing = "this event is a level, not a count";
    return 0;
}

static int add_terms(struct perf_event *event, struct perf_pmus pmus, const char *terms, struct pool *pool)
{
    char sysfs_event[CHANNEL_NAME_MAX] = "";
    for (size_t i = 0; i < pmus.count; i++) {
        struct perf_code *code = perf_event_add_code(event, pmus.items[i], pool);
        if (!code)
            return fail_no_memory();
        if (perf_terms_apply(code, terms, sysfs_event) < 0)
            return -EINVAL;
    }
    const char *first = pmus.items[0]->name;
    event->about = pmus.count == 1 ? pool_printf(pool, "an event of %s", first)
                                   : pool_printf(pool, "an event of %s to %s, added", first,
                                                 pmus.items[pmus.count - 1]->name);
    return sysfs_event[0] ? describe_sysfs_event(event, first, sysfs_event, pool) : 0;
}

static int add_witnesses(struct perf_event *event, struct pool *pool)
{
    if (!perf_pmu_is_hybrid(event->codes->pmu) || event->count == perf_pmus_core(pool).count)
        return 0;
    struct perf_generic instructions;
    perf_generic_find("instructions", &instructions);
    event->witnesses = pool_alloc(pool, event->count * sizeof(*event->witnesses));
    for (size_t i = 0; event->witnesses && i < event->count; i++) {
        event->witnesses[i] = (struct perf_code){event->codes[i].pmu, event->codes[i].pmu->type, {0}};
        perf_generic_encode(&instructions, &event->witnesses[i]);
    }
    return event->witnesses ? 0 : fail_no_memory();
}

static int add_of_pmu(struct perf_event *event, const char *pmu, const char *terms, struct pool *pool)
{
    if (!*terms)
        return fail(EINVAL, "it names no event between its slashes");
    if (perf_terms_check(terms) < 0)
        return -EINVAL;
    struct perf_pmus pmus = perf_pmus_named(pmu, pool);
    if (pmus.count == 0) {
        event->missing = perf_why_no_pmu(pmu, pool);
        return 0;
    }
    struct perf_generic generic;
    bool is_generic = pmus.items[0]->kind == PMU_CORE && !perf_pmu_has_event(pmus.items[0]->name, terms) &&
                      perf_generic_find(terms, &generic) && generic.type != PERF_TYPE_SOFTWARE;
    int result = is_generic ? add_generic(event, &generic, pmus, pool) : add_terms(event, pmus, terms, pool);
    return result < 0 ? result : add_witnesses(event, pool);
}

static struct perf_pmus keep_those_with(struct perf_pmus pmus, const char *event)
{
    size_t kept = 0;
    for (size_t i = 0; i < pmus.count; i++)
        if (perf_pmu_has_event(pmus.items[i]->name, event))
            pmus.items[kept++] = pmus.items[i];
    return (struct perf_pmus){pmus.items, kept};
}

/* The CPU's own events come first. Among other PMUs, only boxes of one family may share a name. */
static int add_bare(struct perf_event *event, const char *word, struct pool *pool)
{
    struct perf_pmus pmus = keep_those_with(perf_pmus_core(pool), word);
    struct names names = {0};
    if (pmus.count == 0)
        sys_list(pool, &names, PMU_FOLDER);
    const char *family = NULL;
    for (size_t i = 0; i < names.count; i++) {
        if (!perf_pmu_has_event(names.items[i], word))
            continue;
        const char *other = perf_pmu_family(names.items[i], pool);
        if (family && strcmp(family, other) != 0)
            return fail(EINVAL, "several PMUs have it: say %s/%s/ or %s/%s/", family, word, other, word);
        family = other;
    }
    if (family)
        pmus = keep_those_with(perf_pmus_named(family, pool), word);
    if (pmus.count == 0)
        return -ENOENT;
    int result = add_terms(event, pmus, word, pool);
    return result < 0 ? result : add_witnesses(event, pool);
}

static int add_word(struct perf_event *event, const char *word, struct pool *pool)
{
    struct perf_generic generic;
    uint64_t raw;
    if (!perf_generic_find(word, &generic))
        return perf_parse_raw(word, &raw) ? add_raw(event, raw, pool) : add_bare(event, word, pool);
    if (generic.type != PERF_TYPE_SOFTWARE)
        return add_generic(event, &generic, core_pmus_to_try(pool), pool);
    event->about = generic.about;
    return add_config(event, &software_pmu, generic.config, pool);
}

static int add_tracepoint(struct perf_event *event, const char *system, const char *name, struct pool *pool)
{
    uint64_t id;
    int result = sys_read_u64(&id, TRACING_FOLDER "/%s/%s/id", system, name);
    event->about = "a tracepoint of the kernel";
    if (result == 0)
        return add_config(event, &tracepoint_pmu, id, pool);
    if (result == -EACCES)
        event->missing = "only root may look up tracepoints";
    else if (!sys_exists(TRACING_FOLDER))
        event->missing = "tracefs is not mounted on /sys/kernel/tracing";
    else
        return fail(EINVAL, "this kernel has no such tracepoint: see " TRACING_FOLDER);
    return 0;
}

/* Also for an event given by number, such as software/config=3/. */
static void take_nature(struct perf_event *event, struct pool *pool)
{
    const struct perf_code *code = event->codes;
    if (code->type == PERF_TYPE_TRACEPOINT)
        event->nature = PERF_KERNEL_ONLY;
    if (code->type != PERF_TYPE_SOFTWARE || perf_event_is_shared(event))
        return;
    struct perf_generic generic;
    for (size_t i = 0; perf_generic_at(i, &generic, pool) && generic.type != PERF_TYPE_HW_CACHE; i++)
        if (generic.type == code->type && generic.config == code->config[0])
            event->nature = generic.nature;
    if (event->nature == PERF_CLOCK && !event->unit)
        take_unit(event, "ns", pool);
}

static bool are_modifiers(const char *text)
{
    return *text && !text[strspn(text, "uk")];
}

static int take_modifiers(struct perf_event *event, const char *modifiers)
{
    if (!are_modifiers(modifiers))
        return fail(EINVAL, "'%s' is not a modifier: there are u (user mode) and k (kernel)", modifiers);
    event->modes = (strchr(modifiers, 'u') ? PERF_USER : 0) | (strchr(modifiers, 'k') ? PERF_KERNEL : 0);
    if (perf_event_is_shared(event) || event->nature == PERF_CLOCK)
        return fail(EINVAL, "it cannot tell user mode from the kernel: leave out the modifier");
    if (event->nature == PERF_KERNEL_ONLY && event->modes == PERF_USER)
        return fail(EINVAL, "it happens only in the kernel, so user mode would always count 0");
    return 0;
}

/* Ends `text` at the first `mark`, and returns what followed; NULL if there is none. */
static char *split_at(char *text, char mark)
{
    char *at = text ? strchr(text, mark) : NULL;
    if (at)
        *at++ = '\0';
    return at;
}

static int parse_with_slashes(struct perf_event *event, char *name, char **modifiers, struct pool *pool)
{
    char *terms = split_at(name, '/');
    char *rest = split_at(terms, '/');
    if (!*name || strpbrk(name, " :,=*") || name[0] == '.' || !rest)
        return fail(EINVAL, "it should look like pmu/event/ or pmu/field=NUMBER,.../");
    *modifiers = *rest ? rest + (*rest == ':') : NULL;
    return add_of_pmu(event, name, terms, pool);
}

static int parse_plain(struct perf_event *event, char *name, char **modifiers, struct pool *pool)
{
    char whole[CHANNEL_NAME_MAX];
    snprintf(whole, sizeof(whole), "%s", name);
    *modifiers = split_at(name, ':');
    if (!perf_is_word(name))
        return -ENOENT;
    int result = add_word(event, name, pool);
    /* Modifiers are a letter or two, so a mistyped event with one is not taken for a tracepoint. */
    if (result != -ENOENT || !*modifiers || strlen(*modifiers) <= 2)
        return result;
    char *tracepoint = *modifiers;
    *modifiers = split_at(tracepoint, ':');
    /* libpfm4's EVENT:MASK looks the same, but no system of tracepoints has capitals. */
    if (!perf_is_word(tracepoint) || strpbrk(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
        return -ENOENT;
    const char *translated;
    if (!sys_exists(TRACING_FOLDER "/%s", name) && libpfm_translate(whole, &translated, pool) != -ENOENT)
        return -ENOENT;
    return add_tracepoint(event, name, tracepoint, pool);
}

int perf_event_parse(struct perf_event *event, const char *name, struct pool *pool)
{
    *event = (struct perf_event){.scale = 1};
    char copy[CHANNEL_NAME_MAX];
    bool has_slash = strchr(name, '/') != NULL;
    if (snprintf(copy, sizeof(copy), "%s", name) >= CHANNEL_NAME_MAX)
        return has_slash
                   ? fail(EINVAL, "event '%.40s...' is longer than %d bytes", name, CHANNEL_NAME_MAX - 1)
                   : -ENOENT;
    char *modifiers = NULL;
    int result = (has_slash ? parse_with_slashes : parse_plain)(event, copy, &modifiers, pool);
    if (result == 0 && event->count)
        take_nature(event, pool);
    if (result == 0 && modifiers)
        result = take_modifiers(event, modifiers);
    if (pool->failed)
        return fail_no_memory();
    return result == -EINVAL ? fail(EINVAL, "event '%s': %s", name, erg_error()) : result;
}
