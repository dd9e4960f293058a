/* The names of this CPU's table as channels. It is loaded only for a name that could be one of them. */
#include "sources/metrics/metrics.h"
#include "sources/perf/libpfm.h"

#include "analysis/formula.h"
#include "base/error.h"
#include "base/nearest.h"
#include "core/work.h"
#include "metrics/cpu_name.h"
#include "sources/metrics/events.h"
#include "sources/perf/generic.h"

#include <errno.h>
#include <math.h>
#include <string.h>

static const char NOT_DEFINED[] = "not defined for this CPU";

struct metrics {
    struct metric_table table;
    bool smt;
    int error;
    const char *message;
    bool listing; /* the others' channels are being listed for a suggestion: this source's stay out */
};

/* Those of perf's names that no table may take, so that the default channels need none. */
static bool is_perfs_own(const char *name)
{
    char plain[CHANNEL_NAME_MAX];
    struct perf_generic generic;
    snprintf(plain, sizeof(plain), "%.*s", (int)strcspn(name, ":"), name);
    return strchr(name, '/') || strcmp(name, "ipc") == 0 || perf_generic_find(plain, &generic);
}

static int add_undefined(struct catalog *catalog, const char *name, const char *unit)
{
    struct channel channel = {.name = name, .unit = unit, .kind = CHANNEL_FORMULA};
    const char *on_core = metric_table_lack_on_core(&catalog->metrics->table, name);
    channel_disable(&channel, on_core ? on_core : NOT_DEFINED, NULL);
    catalog_add(catalog, &channel);
    return 0;
}

/* A stand-in, which the summary replaces with what regions declared. */
static int add_declared_work(struct catalog *catalog, const char *name)
{
    struct channel channel = {.name = name, .kind = CHANNEL_FORMULA, .flags = CHANNEL_DETAIL};
    channel_disable(&channel, "only regions declare work, with erg_work", NULL);
    catalog_add(catalog, &channel);
    return 0;
}

static bool may_have_value(const struct channel *channel)
{
    return channel_is_available(channel) || is_declared_work(channel->name);
}

/* ---- Formulas ---- */

struct inputs {
    struct catalog *catalog;
    const struct definition *user;
    int error;
    const struct channel *missing;
};

static int fail_unknown_input(struct catalog *catalog, const struct definition *user, const char *name)
{
    struct nearest nearest = {.typed = name};
    const struct metric_table *table = &catalog->metrics->table;
    for (size_t i = 0; i < table->count; i++)
        if (table->items[i]->kind != DEFINES_GROUP || user->kind == DEFINES_GROUP)
            nearest_consider(&nearest, table->items[i]->name);
    catalog->metrics->listing = true;
    catalog_discover(catalog, "*");
    for (size_t i = 0; i < catalog->set.count; i++)
        nearest_consider(&nearest, catalog->set.items[i]->name);
    return nearest.best
               ? definition_fail(user, "unknown channel '%s': did you mean '%s'?", name, nearest.best)
               : definition_fail(user, "unknown channel '%s': `ergmeter list --all` shows them all", name);
}

static int add_other_spelling(struct catalog *catalog, const char *name)
{
    struct pool *pool = &catalog->set.pool;
    const char *lower = lower_case((char *)pool_string(pool, name));
    const struct channel *meant;
    int result = strcmp(lower, name) == 0 ? -ENOENT : catalog_lookup(catalog, lower, &meant);
    if (result < 0)
        return result;
    struct channel alias = {name,
                            meant->unit,
                            meant->about,
                            .formula = pool_printf(pool, "{%s}", lower),
                            .kind = CHANNEL_FORMULA,
                            .scope = meant->scope};
    catalog_add(catalog, &alias);
    return 0;
}

/* NULL after an error. */
static const struct channel *find_input(struct inputs *inputs, const char *name)
{
    struct catalog *catalog = inputs->catalog;
    const struct channel *channel;
    if (inputs->error)
        return NULL;
    int result = catalog_lookup(catalog, name, &channel);
    if (result == -ENOENT)
        result = add_other_spelling(catalog, name);
    /* A definition's own error already has its file and line. */
    bool is_located = metric_table_find(&catalog->metrics->table, name);
    if (result < 0 && result != -ENOMEM && inputs->user->built_in && !is_located)
        result = add_undefined(catalog, name, "");
    else if (result == -ENOENT)
        result = fail_unknown_input(catalog, inputs->user, name);
    else if (result < 0 && !is_located)
        result = definition_fail(inputs->user, "%s", erg_error());
    inputs->error = result;
    table_event_probe(catalog, name);
    return result < 0 ? NULL : channel_set_find(&catalog->set, name);
}

static bool is_available(const char *name, void *inputs)
{
    const struct channel *channel = find_input(inputs, name);
    return channel && may_have_value(channel);
}

static void note_if_missing(const char *name, void *context)
{
    struct inputs *inputs = context;
    const struct channel *input = channel_set_find(&inputs->catalog->set, name);
    if (input && !may_have_value(input) && !inputs->missing)
        inputs->missing = input;
}

struct constant {
    const struct channel_set *set;
    bool varies;
};

static double constant_input(const char *name, void *context)
{
    struct constant *constant = context;
    const struct channel *input = channel_set_find(constant->set, name);
    double value = NAN;
    constant->varies |= !input || !input->formula;
    if (input && !constant->varies)
        formula_evaluate(input->formula, constant_input, constant, &value);
    return value;
}

/* The counts of an absent kind of core are the constant 0, so it has no ratios. */
static bool divides_constant_by_zero(const struct catalog *catalog, const char *formula)
{
    struct constant constant = {.set = &catalog->set};
    double value;
    formula_evaluate(formula, constant_input, &constant, &value);
    return !constant.varies && !isfinite(value);
}

static int add_formula(struct catalog *catalog, const char *name, const struct definition *definition)
{
    struct inputs inputs = {catalog, .user = definition};
    struct metric_facts facts = {catalog->metrics->smt, is_available, &inputs};
    struct definition here = *definition;
    if (definition->built_in)
        here.text = definition_rename_inputs(definition, table_event_here, catalog, &catalog->set.pool);
    struct channel channel = {name,
                              definition->unit,
                              definition->about,
                              .formula = metric_table_formula(&catalog->metrics->table, &here, &facts),
                              .reason = definition->estimated,
                              .kind = CHANNEL_FORMULA,
                              .status = definition->estimated ? ERG_ESTIMATED : ERG_MEASURED,
                              .flags = definition->kind == DEFINES_HELPER ? CHANNEL_DETAIL : 0};
    char input_name[CHANNEL_NAME_MAX];
    for (const char *cursor = NULL; channel_next_input(&channel, &cursor, input_name);) {
        const struct channel *input = find_input(&inputs, input_name);
        if (!input)
            return inputs.error ? inputs.error : fail_no_memory();
        /* Regions cannot have what only a whole process has. */
        if (channel.scope != SCOPE_PROCESS && (input->scope == SCOPE_PROCESS || input->scope > channel.scope))
            channel.scope = input->scope;
        if (definition->kind == DEFINES_ALIAS) {
            channel.unit = input->unit;
            channel.about = *channel.about ? channel.about
                                           : pool_printf(&catalog->set.pool, "the same as %s", input->name);
        }
    }
    /* With no values, no branch of an if() is taken, and what is left is needed in any case. */
    double ignored;
    formula_trace(channel.formula, NULL, note_if_missing, &inputs, &ignored);
    if (inputs.missing)
        channel_disable(&channel,
                        channel_needs(&catalog->set.pool, inputs.missing->name, inputs.missing->reason),
                        inputs.missing->fix);
    else if (definition->built_in && divides_constant_by_zero(catalog, channel.formula))
        channel_disable(&channel, "no core of its kind is online", NULL);
    catalog_add(catalog, &channel);
    return inputs.error;
}

/* ---- Loading ---- */

/* Also the arguments of first() that were not chosen, and groups' members. */
static int check_users_definition(struct catalog *catalog, const struct definition *definition)
{
    const struct metric_table *table = &catalog->metrics->table;
    struct inputs inputs = {catalog, .user = definition};
    bool is_group = definition->kind == DEFINES_GROUP;
    char name[CHANNEL_NAME_MAX];
    for (const char *cursor = NULL; definition_next_input(definition, &cursor, name);)
        if (is_group ? !strchr(name, '*') && !metric_table_find_anywhere(table, name, true) &&
                           !metric_table_find_anywhere(table, name, false)
                     : !equals_ignoring_case(name, METRIC_SMT))
            find_input(&inputs, name);
    if (is_group || inputs.error)
        return inputs.error;
    const struct channel *channel;
    int result = catalog_lookup(catalog, definition->name, &channel);
    bool is_its_own = result < 0 || channel->encoding || channel_is_metric(channel);
    return is_its_own && !is_perfs_own(definition->name) && !is_declared_work(definition->name)
               ? result
               : definition_fail(definition, "'%s' is one of ergmeter's own channels: choose another name",
                                 definition->name);
}

static int load(struct catalog *catalog)
{
    struct metrics *metrics = catalog->metrics;
    struct pool *pool = &catalog->set.pool;
    struct cpu_id cpu = cpu_id_read();
    uint64_t smt = 0;
    sys_read_u64(&smt, "/sys/devices/system/cpu/smt/active");
    metrics->smt = smt;
    const struct source *asking = catalog->adding;
    catalog->adding = source_named("metrics");
    int result = metric_table_load(&metrics->table, cpu_name_of(&cpu, pool), pool);
    for (size_t i = 0; result == 0 && i < metrics->table.count; i++)
        if (!metrics->table.items[i]->built_in)
            result = check_users_definition(catalog, metrics->table.items[i]);
    catalog->adding = asking;
    return result;
}

int metrics_load(struct catalog *catalog, const struct metric_table **table)
{
    if (!catalog->metrics) {
        if (!(catalog->metrics = pool_alloc(&catalog->set.pool, sizeof(struct metrics)))) {
            fail_no_memory();
            return -ENOMEM;
        }
        catalog->metrics->error = load(catalog);
        catalog->metrics->message = pool_string(&catalog->set.pool, erg_error());
    }
    *table = &catalog->metrics->table;
    return catalog->metrics->error ? fail(-catalog->metrics->error, "%s", catalog->metrics->message) : 0;
}

/* ---- The source ---- */

static int add_with_modifiers(struct catalog *catalog, const char *name, const struct definition *definition)
{
    struct pool *pool = &catalog->set.pool;
    const char *modifiers = strchr(name, ':') + 1;
    if (!*modifiers || modifiers[strspn(modifiers, "uk")])
        return -ENOENT;
    if (definition->kind == DEFINES_EVENT)
        return table_event_add(catalog, name, definition, modifiers);
    if (definition->kind != DEFINES_ALIAS)
        return fail(EINVAL, "'%s' is a formula, and takes no modifier", definition->name);
    struct definition alias = *definition;
    alias.text = pool_printf(pool, "%s:%s", definition->text, modifiers);
    return add_formula(catalog, name, &alias);
}

static int resolve(struct catalog *catalog, const char *name)
{
    const struct metric_table *table;
    if (is_declared_work(name))
        return add_declared_work(catalog, name);
    int result = is_perfs_own(name) ? -ENOENT : metrics_load(catalog, &table);
    if (result < 0)
        return result;
    const char *plain = pool_printf(table->pool, "%.*s", (int)strcspn(name, ":"), name);
    const struct definition *definition = metric_table_find(table, plain);
    if (definition && strchr(name, ':'))
        return add_with_modifiers(catalog, name, definition);
    if (definition)
        return definition->kind == DEFINES_EVENT ? table_event_add(catalog, name, definition, "")
                                                 : add_formula(catalog, name, definition);
    definition = metric_table_find_anywhere(table, name, false);
    /* The kernel or libpfm4 may know an event that this CPU's table leaves out. */
    struct perf_event event;
    if (!definition ||
        (definition->kind <= DEFINES_ALIAS && perf_event_parse(&event, name, table->pool) == 0))
        return -ENOENT;
    /* Tables write events in lower case, so their own formulas never load it. */
    const char *translated;
    if (definition->kind <= DEFINES_ALIAS && !starts_with(name, "PAPI_") && name[0] >= 'A' &&
        name[0] <= 'Z' && libpfm_translate(name, &translated, table->pool) == 0)
        return -ENOENT;
    return add_undefined(catalog, name, definition->unit);
}

static int fail_unknown_metric(const struct metric_table *table, const char *word)
{
    struct nearest nearest = {.typed = word};
    for (size_t i = 0; i < table->count; i++)
        if (table->items[i]->kind != DEFINES_HELPER)
            nearest_consider(&nearest, table->items[i]->name);
    nearest_consider(&nearest, "ipc");
    return nearest.best
               ? fail(ENOENT, "unknown metric or group '%s': did you mean '%s'?", word, nearest.best)
               : fail(ENOENT, "unknown metric or group '%s': `ergmeter list --metrics` shows them all", word);
}

static int expand(struct catalog *catalog, const char *word, bool is_metric, struct names *names)
{
    const struct metric_table *table;
    const struct channel *channel;
    if (is_perfs_own(word))
        return 0;
    int result = metrics_load(catalog, &table);
    if (result < 0 || (!is_metric && metric_table_find(table, word)))
        return result;
    *names = metric_table_expand(table, word);
    if (names->count || strchr(word, '*'))
        return 0;
    result = catalog_lookup(catalog, word, &channel);
    if (result == -ENOENT && metric_table_find_anywhere(table, word, true))
        return add_undefined(catalog, word, "");
    if (result == -ENOENT && is_metric && add_other_spelling(catalog, word) < 0)
        return fail_unknown_metric(table, word);
    return 0;
}

static void discover(struct catalog *catalog)
{
    const struct metric_table *table;
    const struct channel *channel;
    if (metrics_load(catalog, &table) < 0 || catalog->metrics->listing)
        return;
    /* The others first, so that theirs keep their order. */
    catalog_discover(catalog, "*");
    for (size_t i = 0; i < table->count; i++)
        if (table->items[i]->kind < DEFINES_HELPER &&
            catalog_lookup(catalog, table->items[i]->name, &channel) == 0)
            table_event_probe(catalog, channel->name);
}

const struct source source_metrics = {
    .name = "metrics", .discover = discover, .resolve = resolve, .expand = expand};
