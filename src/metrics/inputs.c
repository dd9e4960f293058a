/* The inputs of a definition: stepping through them, renaming them, and leaving out those not needed. */
#include "analysis/formula.h"
#include "metrics/table.h"

#include <math.h>
#include <string.h>

static bool has_formula(const struct definition *definition)
{
    return definition->kind == DEFINES_METRIC || definition->kind == DEFINES_HELPER;
}

bool definition_next_input(const struct definition *definition, const char **cursor,
                           char name[CHANNEL_NAME_MAX])
{
    struct channel channel = {.kind = has_formula(definition) ? CHANNEL_FORMULA : CHANNEL_SUM,
                              .formula = definition->text,
                              .parts = definition->kind == DEFINES_EVENT ? NULL : definition->text};
    return channel_next_input(&channel, cursor, name);
}

const char *definition_rename_inputs(const struct definition *definition,
                                     const char *(*rename)(const char *name, void *context), void *context,
                                     struct pool *pool)
{
    struct text out = {0};
    char name[CHANNEL_NAME_MAX];
    const char *copied = definition->text;
    for (const char *cursor = NULL; definition_next_input(definition, &cursor, name); copied = cursor) {
        text_append(&out, copied, (size_t)(cursor - copied) - strlen(name));
        text_add(&out, rename(name, context));
    }
    text_add(&out, copied);
    const char *renamed = pool_string(pool, text_string(&out));
    pool->failed |= out.failed;
    text_free(&out);
    return renamed;
}

struct chooser {
    const struct metric_table *table;
    const struct metric_facts *facts;
};

static const char *as_defined(const char *name, void *context)
{
    const struct metric_table *table = ((const struct chooser *)context)->table;
    const struct definition *definition = metric_table_find(table, name);
    return definition ? definition->name : name;
}

/* Up to the comma or bracket that ends it. The formula is known to be well formed. */
static const char *take_argument(const struct chooser *chooser, const char **at)
{
    const char *start = *at + strspn(*at, " ");
    const char *end = start;
    for (int depth = 0; *end && (depth || !strchr(",)", *end)); end++) {
        end += *end == '{' ? strcspn(end, "}") : 0;
        depth += (*end == '(') - (*end == ')');
    }
    *at = end + (*end != '\0');
    return pool_printf(chooser->table->pool, "%.*s", (int)(end - start), start);
}

enum prospect { UNDEFINED, UNAVAILABLE, AVAILABLE };

static enum prospect prospect_of(const struct chooser *chooser, const char *formula)
{
    char name[CHANNEL_NAME_MAX];
    const struct definition part = {DEFINES_METRIC, .text = formula};
    enum prospect prospect = AVAILABLE;
    for (const char *cursor = NULL; definition_next_input(&part, &cursor, name);) {
        if (chooser->facts->is_available(name, chooser->facts->context))
            continue;
        if (!metric_table_find(chooser->table, name) &&
            metric_table_find_anywhere(chooser->table, name, false))
            return UNDEFINED;
        prospect = UNAVAILABLE;
    }
    return prospect;
}

static const char *choose(const struct chooser *chooser, const char *formula);

static const char *choose_first(const struct chooser *chooser, const char **at)
{
    const char *chosen = NULL;
    enum prospect best = UNDEFINED;
    do {
        const char *argument = take_argument(chooser, at);
        if (best == AVAILABLE)
            continue;
        argument = choose(chooser, argument);
        enum prospect prospect = prospect_of(chooser, argument);
        if (!chosen || prospect > best) {
            chosen = argument;
            best = prospect;
        }
    } while ((*at)[-1] == ',');
    return pool_printf(chooser->table->pool, "(%s)", chosen);
}

static const char *choose_branch(const struct chooser *chooser, const char **at)
{
    const char *condition = choose(chooser, take_argument(chooser, at));
    const char *if_true = take_argument(chooser, at);
    const char *if_false = take_argument(chooser, at);
    double constant;
    if (!strchr(condition, '{') && formula_evaluate(condition, NULL, NULL, &constant) && !isnan(constant))
        return pool_printf(chooser->table->pool, "(%s)", choose(chooser, constant != 0 ? if_true : if_false));
    return pool_printf(chooser->table->pool, "if(%s, %s, %s)", condition, choose(chooser, if_true),
                       choose(chooser, if_false));
}

static const char *choose(const struct chooser *chooser, const char *formula)
{
    struct text out = {0};
    for (const char *at = formula; *at;) {
        if (formula_take_call(&at, "first")) {
            text_add(&out, choose_first(chooser, &at));
        } else if (formula_take_call(&at, "if")) {
            text_add(&out, choose_branch(chooser, &at));
        } else {
            size_t length = *at == '{' ? strcspn(at, "}") + 1 : 1;
            const char *piece = length > 1 ? pool_printf(chooser->table->pool, "%.*s", (int)length, at) : "";
            if (equals_ignoring_case(piece, "{" METRIC_SMT "}"))
                text_add(&out, chooser->facts->smt ? "1" : "0");
            else
                text_append(&out, at, length);
            at += length;
        }
    }
    const char *chosen = pool_string(chooser->table->pool, text_string(&out));
    chooser->table->pool->failed |= out.failed;
    text_free(&out);
    return chosen;
}

const char *metric_table_formula(const struct metric_table *table, const struct definition *definition,
                                 const struct metric_facts *facts)
{
    struct chooser chooser = {table, facts};
    const char *text = definition_rename_inputs(definition, as_defined, &chooser, table->pool);
    return has_formula(definition) ? choose(&chooser, text) : pool_printf(table->pool, "{%s}", text);
}
