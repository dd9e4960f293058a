#include "report/import/identity.h"

#include "base/text.h"
#include "report/import/event_name.h"

#include <stdlib.h>
#include <strings.h>

enum { MOST_TERMS = 24 };

struct terms {
    const char *items[MOST_TERMS]; /* such as "umask=1f"; those of 0 are left out */
    size_t count;
    bool unknown;
};

/* The codes that the kernel counts for its generic events. */
static const struct {
    const char *vendor, *terms, *name;
} generic_codes[] = {
    {"GenuineIntel", "event=3c", "cycles"},
    {"GenuineIntel", "event=c0", "instructions"},
    {"GenuineIntel", "event=c4", "branches"},
    {"GenuineIntel", "event=c5", "branch-misses"},
    {"AuthenticAMD", "event=76", "cycles"},
    {"AuthenticAMD", "event=c0", "instructions"},
    {"AuthenticAMD", "event=c2", "branches"},
    {"AuthenticAMD", "event=c3", "branch-misses"},
    {"Arm", "event=11", "cycles"},
    {"Arm", "event=8", "instructions"},
};

static bool is_vendor(const struct metric_table *table, const char *vendor)
{
    return strncasecmp(table->cpu, vendor, strlen(vendor)) == 0;
}

/* On one kind of core of a hybrid, the table has the name with that kind's suffix. */
static const struct definition *find_on_pmu(const struct metric_table *table, const char *pmu,
                                            const char *name)
{
    if (!starts_with(pmu, "cpu_")) {
        const struct definition *found = metric_table_find(table, name);
        return found && (!*pmu || starts_with(found->text, pool_printf(table->pool, "%s/", pmu))) ? found
                                                                                                  : NULL;
    }
    for (size_t f = 0; f < table->file_count; f++) {
        for (size_t i = 0; i < table->files[f].count; i++) {
            const struct definition *include = &table->files[f].items[i];
            const struct definition *found =
                include->suffix && strcmp(include->pmu, pmu) == 0
                    ? metric_table_find(table, pool_printf(table->pool, "%s.%s", name, include->suffix))
                    : NULL;
            if (found)
                return found;
        }
    }
    return NULL;
}

/* Replaces a term of the same key. */
static void set_term(struct terms *terms, const char *key, unsigned long long value, struct pool *pool)
{
    const char *prefix = pool_printf(pool, "%s=", key);
    for (size_t i = 0; i < terms->count; i++)
        if (starts_with(terms->items[i], prefix))
            terms->items[i] = terms->items[--terms->count];
    if (value && terms->count < MOST_TERMS)
        terms->items[terms->count++] = pool_printf(pool, "%s%llx", prefix, value);
    else if (value)
        terms->unknown = true;
}

static void set_raw_code(const struct metric_table *table, struct terms *terms, unsigned long long code)
{
    static const struct {
        const char *key;
        unsigned long long mask;
    } x86_fields[] = {
        {"umask", 0xff00}, {"edge", 1 << 18}, {"any", 1 << 21}, {"inv", 1 << 23}, {"cmask", 0xff000000}};
    if (!is_vendor(table, "GenuineIntel") && !is_vendor(table, "AuthenticAMD")) {
        set_term(terms, "event", code, table->pool);
        return;
    }
    set_term(terms, "event", (code & 0xff) | (code >> 24 & 0xf00), table->pool);
    for (size_t i = 0; i < COUNT_OF(x86_fields); i++)
        set_term(terms, x86_fields[i].key, (code & x86_fields[i].mask) >> __builtin_ctzll(x86_fields[i].mask),
                 table->pool);
    terms->unknown |= code >> 36 != 0;
}

static void add_terms(const struct metric_table *table, const char *pmu, const char *list,
                      struct terms *terms, bool takes_names)
{
    bool on_cores = !*pmu || starts_with(pmu, "cpu_");
    for (const char *at = list; *(at += strspn(at, ", ")); at += strcspn(at, ",")) {
        size_t length = strcspn(at, "=, ");
        const char *key = pool_printf(table->pool, "%.*s", (int)length, at);
        const struct definition *named = takes_names ? find_on_pmu(table, pmu, key) : NULL;
        bool has_value = at[length] == '=';
        char *end;
        unsigned long long value =
            has_value ? strtoull(at + length + 1, &end, 0) : strtoull(at + 1, &end, 16);
        bool is_number = !*end || *end == ',';
        if (strcmp(key, "period") == 0 || strcmp(key, "name") == 0 || strcmp(key, "metric-id") == 0)
            continue;
        if (on_cores && is_number && (has_value ? strcmp(key, "config") == 0 : *key == 'r' && length > 1))
            set_raw_code(table, terms, value);
        else if (has_value && is_number)
            set_term(terms, key, value, table->pool);
        else if (!has_value && named && named->kind == DEFINES_EVENT && definition_is_terms(named))
            add_terms(table, pmu, named->text, terms, false);
        else if (!has_value && at > list)
            set_term(terms, key, 1, table->pool);
        else
            terms->unknown = true;
    }
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static const char *identity_of_terms(const struct metric_table *table, struct event_name name)
{
    struct terms terms = {0};
    add_terms(table, name.pmu, name.body, &terms, true);
    if (terms.unknown || !terms.count)
        return event_name_join(&name, table->pool);
    qsort(terms.items, terms.count, sizeof(*terms.items), by_text);
    name.body = terms.items[0];
    for (size_t i = 1; i < terms.count; i++)
        name.body = pool_printf(table->pool, "%s,%s", name.body, terms.items[i]);
    for (size_t i = 0; i < COUNT_OF(generic_codes) && (!*name.pmu || starts_with(name.pmu, "cpu_")); i++)
        if (is_vendor(table, generic_codes[i].vendor) && strcmp(name.body, generic_codes[i].terms) == 0)
            name.body = generic_codes[i].name;
    return event_name_join(&name, table->pool);
}

const char *event_identity(const struct metric_table *table, const char *name)
{
    struct event_name parts = event_name_parse(name, table->pool);
    for (int step = 0; step < METRIC_DEEPEST && !*parts.modes; step++) {
        const struct definition *definition = find_on_pmu(table, parts.pmu, parts.body);
        if (!definition || (definition->kind != DEFINES_EVENT && definition->kind != DEFINES_ALIAS))
            break;
        parts = event_name_parse(definition->text, table->pool);
        parts.pmu = definition->pmu ? definition->pmu : parts.pmu;
    }
    return identity_of_terms(table, parts);
}
