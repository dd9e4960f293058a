/* From the files to one CPU's table. */
#include "base/error.h"
#include "base/nearest.h"
#include "metrics/building.h"
#include "metrics/cpu_name.h"
#include "sources/perf/generic.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST_INCLUDES = 8, MOST_DEFINITIONS = 5000, UNDER_WAY = -1 };

/* ---- Finding the files ---- */

static struct metric_file *add_file(struct metric_table *table, const char *name, bool built_in)
{
    struct metric_file *files = pool_grow(table->pool, table->files, table->file_count, sizeof(*files));
    if (!files)
        return NULL;
    table->files = files;
    files[table->file_count] = (struct metric_file){.name = name, .built_in = built_in};
    return &files[table->file_count++];
}

static int read_users_file(struct metric_table *table, const char *path)
{
    struct metric_file *file = add_file(table, path, false);
    return file ? metric_file_read(file, table->pool) : fail_no_memory();
}

static int read_users_path(struct metric_table *table, const char *path)
{
    struct names entries;
    if (list_folder(table->pool, &entries, path) < 0)
        return read_users_file(table, path);
    int result = 0;
    for (size_t i = 0; result == 0 && i < entries.count; i++)
        if (fnmatch("*.metrics", entries.items[i], FNM_CASEFOLD) == 0)
            result = read_users_file(table, pool_printf(table->pool, "%s/%s", path, entries.items[i]));
    return result;
}

static int read_files(struct metric_table *table)
{
    int result = 0;
    for (const struct built_in_table *data = built_in_tables; result == 0 && data->name; data++) {
        struct metric_file *file = add_file(table, data->name, true);
        result = file ? metric_file_parse(file, data->bytes, data->size, table->pool) : fail_no_memory();
    }
    const char *paths = secure_getenv(METRICS_VARIABLE);
    for (; result == 0 && paths && *(paths += strspn(paths, ":")); paths += strcspn(paths, ":"))
        result = read_users_path(table, pool_printf(table->pool, "%.*s", (int)strcspn(paths, ":"), paths));
    return result;
}

/* ---- One kind of core of a hybrid ---- */

struct renaming {
    const struct metric_table *outer, *inner;
    const struct definition *include;
    bool in_group;
};

static const char *name_on_core(const char *name, void *context)
{
    const struct renaming *renaming = context;
    struct pool *pool = renaming->outer->pool;
    struct perf_generic generic;
    if (metric_table_find(renaming->inner, name))
        return pool_printf(pool, "%s.%s", name, renaming->include->suffix);
    if (renaming->in_group)
        return name;
    if (perf_generic_find(name, &generic) && generic.type != PERF_TYPE_SOFTWARE)
        return pool_printf(pool, "%s/%s/", renaming->include->pmu, name);
    /* The whole CPU's count must not stand in for one that this kind of core lacks. */
    return metric_table_find_anywhere(renaming->outer, name, false)
               ? pool_printf(pool, "%s.%s", name, renaming->include->suffix)
               : name;
}

static void define_on_core(struct metric_table *table, const struct metric_table *inner,
                           const struct definition *include)
{
    for (size_t i = 0; i < inner->count; i++) {
        struct definition definition = *inner->items[i];
        struct renaming renaming = {table, inner, include, definition.kind == DEFINES_GROUP};
        if (!renaming.in_group)
            definition.name = name_on_core(definition.name, &renaming);
        if (definition.kind != DEFINES_EVENT)
            definition.text = definition_rename_inputs(&definition, name_on_core, &renaming, table->pool);
        else if (!strchr(definition.text, '/'))
            definition.pmu = include->pmu;
        metric_table_define(table, &definition);
    }
}

/* ---- Applying them ---- */

static int apply(struct metric_table *table, const struct metric_file *file, int depth);

static int apply_include(struct metric_table *table, const struct definition *include, int depth)
{
    const struct metric_file *file = NULL;
    struct nearest nearest = {.typed = include->name};
    for (size_t i = 0; i < table->file_count && table->files[i].built_in; i++) {
        nearest_consider(&nearest, table->files[i].name);
        file = equals_ignoring_case(table->files[i].name, include->name) ? &table->files[i] : file;
    }
    if (!file && nearest.best)
        return definition_fail(include, "no built-in table is named '%s': did you mean '%s'?", include->name,
                               nearest.best);
    if (!file)
        return definition_fail(include, "no built-in table is named '%s'", include->name);
    if (depth == DEEPEST_INCLUDES)
        return definition_fail(include, "includes are nested more than %d deep", DEEPEST_INCLUDES);
    if (!include->pmu)
        return apply(table, file, depth + 1);
    struct metric_table inner = {table->pool, .files = table->files, .file_count = table->file_count};
    int result = apply(&inner, file, depth + 1);
    if (result == 0)
        define_on_core(table, &inner, include);
    return result;
}

static int apply(struct metric_table *table, const struct metric_file *file, int depth)
{
    enum { LONGEST_GROUP = 1 << 15, MOST_INCLUDES = 32 };
    int result = 0;
    int includes = 0;
    for (size_t i = 0; result == 0 && i < file->count; i++) {
        const struct definition *definition = &file->items[i];
        const struct definition *group = metric_table_find_group(table, definition->name);
        if (i >= MOST_DEFINITIONS || table->count >= MOST_DEFINITIONS)
            return definition_fail(definition, "there are more than %d definitions", MOST_DEFINITIONS);
        if (definition->kind == DEFINES_GROUP && group && strlen(group->text) > LONGEST_GROUP)
            return definition_fail(definition, "the group is longer than %d bytes", LONGEST_GROUP);
        if (definition->kind == DEFINES_INCLUDE && ++includes > MOST_INCLUDES)
            return definition_fail(definition, "a file has at most %d includes", MOST_INCLUDES);
        if (definition->kind == DEFINES_INCLUDE)
            result = apply_include(table, definition, depth);
        else if (definition->kind != DEFINES_CPU)
            metric_table_define(table, definition);
    }
    return result;
}

static int apply_if_for_cpu(struct metric_table *table, const struct metric_file *file)
{
    bool has_pattern = false;
    bool matches = false;
    for (size_t i = 0; i < file->count; i++) {
        if (file->items[i].kind != DEFINES_CPU)
            continue;
        int result = cpu_name_matches(table->cpu, &file->items[i], table->pool);
        if (result < 0)
            return result;
        has_pattern = true;
        matches |= result;
    }
    if (matches) {
        table->name = file->name;
        table->about = file->about;
    }
    return matches || (!has_pattern && !file->built_in) ? apply(table, file, 0) : 0;
}

/* Sets each definition's depth, and so finds those that go round in a circle. */
static int measure_depth(const struct metric_table *table, struct definition *definition, int above)
{
    char name[CHANNEL_NAME_MAX];
    int deepest = 0;
    if (definition->depth > 0)
        return 0;
    definition->depth = UNDER_WAY;
    for (const char *cursor = NULL;
         above <= METRIC_DEEPEST && definition_next_input(definition, &cursor, name);) {
        struct definition *input = metric_table_slot(table, name, false);
        if (!input)
            continue;
        if (input == definition)
            return definition_fail(definition, "'%s' is defined through itself", definition->name);
        if (input->depth == UNDER_WAY)
            return definition_fail(definition->built_in ? input : definition,
                                   "'%s' and '%s' are defined through each other", definition->name,
                                   input->name);
        if (measure_depth(table, input, above + 1) < 0)
            return -EINVAL;
        deepest = input->depth > deepest ? input->depth : deepest;
    }
    definition->depth = deepest + 1;
    return definition->depth + above > METRIC_DEEPEST
               ? definition_fail(definition, "definitions are nested more than %d deep", METRIC_DEEPEST)
               : 0;
}

int metric_table_load(struct metric_table *table, const char *cpu, struct pool *pool)
{
    *table = (struct metric_table){pool, cpu_name_normalize(cpu, pool), .name = "generic", .about = ""};
    int result = read_files(table);
    for (int generic = 1; generic >= 0; generic--)
        for (size_t i = 0; result == 0 && i < table->file_count; i++)
            if ((table->files[i].built_in && strcmp(table->files[i].name, "generic") == 0) == generic)
                result = apply_if_for_cpu(table, &table->files[i]);
    for (size_t i = 0; result == 0 && i < table->count; i++)
        if (table->items[i]->kind != DEFINES_GROUP)
            result = measure_depth(table, table->items[i], 0);
    return pool->failed ? fail_no_memory() : result;
}
