/* Looking names up in a table that is loaded. */
#include "metrics/table.h"

#include "core/channel.h"
#include "metrics/building.h"

#include <fnmatch.h>
#include <string.h>

static struct definition **bucket_of(const struct metric_table *table, const char *name)
{
    uint64_t hash = 0;
    for (; *name; name++)
        hash = hash_mix(hash, (unsigned char)*name | 0x20);
    return &table->buckets[hash % TABLE_BUCKETS];
}

struct definition *metric_table_slot(const struct metric_table *table, const char *name, bool group)
{
    struct definition *definition = table->buckets ? *bucket_of(table, name) : NULL;
    while (definition &&
           ((definition->kind == DEFINES_GROUP) != group || !equals_ignoring_case(definition->name, name)))
        definition = definition->next;
    return definition;
}

void metric_table_define(struct metric_table *table, const struct definition *definition)
{
    bool group = definition->kind == DEFINES_GROUP;
    struct definition *known = metric_table_slot(table, definition->name, group);
    if (known) {
        struct definition later = *definition;
        later.next = known->next;
        if (group) {
            later.text = pool_printf(table->pool, "%s %s", known->text, later.text);
            later.about = *later.about ? later.about : known->about;
        }
        *known = later;
        return;
    }
    if (!table->buckets)
        table->buckets = pool_alloc(table->pool, TABLE_BUCKETS * sizeof(struct definition *));
    struct definition *added = pool_copy(table->pool, definition, sizeof(*added));
    struct definition **items =
        pool_grow(table->pool, table->items, table->count, sizeof(struct definition *));
    if (!table->buckets || !added || !items)
        return;
    table->items = items;
    items[table->count++] = added;
    added->next = *bucket_of(table, added->name);
    *bucket_of(table, added->name) = added;
}

const struct definition *metric_table_find(const struct metric_table *table, const char *name)
{
    return metric_table_slot(table, name, false);
}

const struct definition *metric_table_find_group(const struct metric_table *table, const char *name)
{
    return metric_table_slot(table, name, true);
}

static const struct definition *find_in_files(const struct metric_table *table, const char *name, bool group)
{
    for (size_t f = 0; f < table->file_count; f++) {
        for (size_t i = 0; i < table->files[f].count; i++) {
            const struct definition *definition = &table->files[f].items[i];
            if ((group ? definition->kind == DEFINES_GROUP : definition->kind < DEFINES_GROUP) &&
                equals_ignoring_case(definition->name, name))
                return definition;
        }
    }
    return NULL;
}

static bool is_suffix(const struct metric_table *table, const char *word)
{
    for (size_t f = 0; f < table->file_count; f++)
        for (size_t i = 0; i < table->files[f].count; i++)
            if (table->files[f].items[i].suffix &&
                equals_ignoring_case(table->files[f].items[i].suffix, word))
                return true;
    return false;
}

const struct definition *metric_table_find_anywhere(const struct metric_table *table, const char *name,
                                                    bool group)
{
    const struct definition *found = find_in_files(table, name, group);
    const char *dot = strrchr(name, '.');
    if (found || !dot || !is_suffix(table, dot + 1))
        return found;
    return find_in_files(table, pool_printf(table->pool, "%.*s", (int)(dot - name), name), group);
}

const char *metric_table_lack_on_core(const struct metric_table *table, const char *name)
{
    const char *kind = strrchr(name, '.');
    if (!kind || !is_suffix(table, kind + 1))
        return NULL;
    for (size_t i = 0; i < table->count; i++) {
        const char *dot = strrchr(table->items[i]->name, '.');
        if (dot && equals_ignoring_case(dot, kind))
            return pool_printf(table->pool, "not defined for work that ran on this CPU's %ss", dot + 1);
    }
    return NULL;
}

/* ---- Groups and patterns ---- */

struct expansion {
    const struct metric_table *table;
    struct names names;
    struct map seen; /* names, and groups within themselves */
    const struct definition *open[METRIC_DEEPEST];
    size_t depth;
};

static bool is_first_sight(struct expansion *expansion, const void *owner, const char *name)
{
    if (map_get(&expansion->seen, owner, name))
        return false;
    expansion->table->pool->failed |= !map_put(&expansion->seen, owner, name, expansion);
    return true;
}

static void add_name(struct expansion *expansion, const char *name)
{
    if (is_first_sight(expansion, NULL, name))
        names_add(&expansion->names, name, expansion->table->pool);
}

static bool add_matches(struct expansion *expansion, const char *pattern, unsigned kinds)
{
    bool any = false;
    for (size_t i = 0; i < expansion->table->count; i++) {
        const struct definition *definition = expansion->table->items[i];
        enum definition_kind kind =
            definition->kind == DEFINES_ALIAS && starts_with(definition->name, "PAPI_") ? DEFINES_METRIC
                                                                                        : definition->kind;
        if (kinds >> kind & 1 && fnmatch(pattern, definition->name, FNM_CASEFOLD) == 0) {
            add_name(expansion, definition->name);
            any = true;
        }
    }
    return any;
}

static bool is_open(const struct expansion *expansion, const struct definition *group)
{
    for (size_t i = 0; i < expansion->depth; i++)
        if (expansion->open[i] == group)
            return true;
    return expansion->depth == METRIC_DEEPEST;
}

static void expand(struct expansion *expansion, const char *word)
{
    const struct metric_table *table = expansion->table;
    const struct definition *group = metric_table_find_group(table, word);
    if (strchr(word, '*')) {
        if (!add_matches(expansion, word, 1U << DEFINES_METRIC))
            add_matches(expansion, word, 1U << DEFINES_EVENT | 1U << DEFINES_ALIAS);
    } else if (group && !is_open(expansion, group)) {
        /* Within the group `energy`, that word means the channel. */
        if (!is_first_sight(expansion, group, ""))
            return;
        char member[CHANNEL_NAME_MAX];
        expansion->open[expansion->depth++] = group;
        for (const char *cursor = NULL; definition_next_input(group, &cursor, member);)
            expand(expansion, member);
        expansion->depth--;
    } else if (expansion->depth) {
        const struct definition *definition = metric_table_find(table, word);
        add_name(expansion, definition ? definition->name : pool_string(table->pool, word));
    }
}

struct names metric_table_expand(const struct metric_table *table, const char *word)
{
    struct expansion expansion = {.table = table};
    expand(&expansion, word);
    map_free(&expansion.seen);
    return expansion.names;
}
