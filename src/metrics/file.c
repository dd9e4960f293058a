#include "metrics/file.h"

#include "analysis/formula.h"
#include "base/error.h"
#include "base/lines.h"
#include "base/nearest.h"
#include "core/channel.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_STATEMENT = 8192, SAYS_ABOUT = DEFINITION_KINDS, SAYS_FORMAT, KEYWORDS };

const char *const definition_keywords[DEFINITION_KINDS] = {"event", "alias",   "metric", "let",
                                                           "group", "include", "cpu"};

int definition_fail(const struct definition *definition, const char *format, ...)
{
    struct text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    int result = fail(EINVAL, "%s%s:%d: %s", definition->file, definition->built_in ? ".metrics" : "",
                      definition->line, text_string(&message));
    text_free(&message);
    return result;
}

bool definition_is_terms(const struct definition *event)
{
    return strchr(event->text, '=') && !strpbrk(event->text, "/:");
}

static const char *keyword_at(size_t index)
{
    return index == SAYS_ABOUT ? "about" : index == SAYS_FORMAT ? "format" : definition_keywords[index];
}

/* KEYWORDS if the line starts with none. */
static size_t keyword_of(const char *line)
{
    char word[16];
    size_t index = 0;
    snprintf(word, sizeof(word), "%.*s", (int)strcspn(line, " "), line);
    while (index < KEYWORDS && !equals_ignoring_case(word, keyword_at(index)))
        index++;
    return index;
}

static bool starts_statement(const char *line)
{
    return keyword_of(line) < KEYWORDS;
}

static const char *take_until(const char **at, const char *ends, struct pool *pool)
{
    size_t length = strcspn(*at, ends);
    const char *word = pool_printf(pool, "%.*s", (int)length, *at);
    *at += length + strspn(*at + length, " ");
    return word;
}

static int check_name(const struct definition *definition, const char *name)
{
    if (!*name)
        return definition_fail(definition, "a name must follow '%s'", keyword_at(definition->kind));
    if (strlen(name) > METRIC_NAME_LONGEST)
        return definition_fail(definition, "the name '%.40s...' is longer than %d bytes", name,
                               METRIC_NAME_LONGEST);
    for (const char *at = name; *at; at += utf8_length(at))
        if (!utf8_length(at) || (unsigned char)*at < ' ' || strchr("!$%&'()*,/:;<>?[\\]^`{|}~\x7f", *at))
            return definition_fail(definition, "'%s' cannot be a name: use letters, digits and . _ -", name);
    return 0;
}

static int take_quoted(const struct definition *definition, const char **at, const char **text,
                       struct pool *pool)
{
    ++*at;
    *text = take_until(at, "\"", pool);
    if (**at != '"')
        return definition_fail(definition, "a closing \" is missing");
    *at += 1 + strspn(*at + 1, " ");
    return 0;
}

static int take_labels(struct definition *definition, const char **at, struct pool *pool)
{
    /* An event's unit is the kernel's to say. */
    const char **labels[] = {&definition->unit, &definition->about};
    bool has_formula = definition->kind == DEFINES_METRIC || definition->kind == DEFINES_HELPER;
    for (size_t i = !has_formula; i < COUNT_OF(labels) && **at == '"'; i++)
        if (take_quoted(definition, at, labels[i], pool) < 0)
            return -EINVAL;
    const char *after = *at;
    if (!has_formula || !equals_ignoring_case(take_until(&after, " =\"", pool), "estimated"))
        return 0;
    *at = after;
    if (after[0] != '"' || after[1] == '"')
        return definition_fail(definition, "a reason must follow, as in: estimated \"why it is not exact\"");
    return take_quoted(definition, at, &definition->estimated, pool);
}

/* With `between` wherever there were any of `separators`. */
static const char *rejoin(const char *text, const char *separators, const char *between, struct pool *pool)
{
    struct text joined = {0};
    while (*(text += strspn(text, separators))) {
        text_add(&joined, joined.length ? between : "");
        text_append(&joined, text, strcspn(text, separators));
        text += strcspn(text, separators);
    }
    const char *result = pool_string(pool, text_string(&joined));
    text_free(&joined);
    return result;
}

static const char *without_blanks(const char *name, void *pool)
{
    return strchr(name, ' ') ? rejoin(name, " ", "", pool) : name;
}

static int take_body(struct definition *definition, const char *body, struct pool *pool)
{
    if (definition->kind == DEFINES_GROUP) {
        definition->text = rejoin(body, strchr(body, '/') ? " " : " ,;", " ", pool);
    } else if (definition->kind == DEFINES_METRIC || definition->kind == DEFINES_HELPER) {
        const char *where;
        const char *problem = formula_problem(body, &where);
        if (problem && *where)
            return definition_fail(definition, "%s at '%.30s'", problem, where);
        if (problem)
            return definition_fail(definition, "%s at the end of the formula", problem);
        definition->text = body;
        definition->text = definition_rename_inputs(definition, without_blanks, pool, pool);
    } else {
        if (definition->kind == DEFINES_ALIAS && strpbrk(body, " {}"))
            return definition_fail(definition,
                                   "an alias takes one name, without braces; a formula needs 'metric'");
        definition->text = rejoin(body, " ", "", pool);
        if (strlen(definition->text) >= CHANNEL_NAME_MAX - 40)
            return definition_fail(definition, "what follows = is longer than %d bytes",
                                   CHANNEL_NAME_MAX - 41);
    }
    return *definition->text ? 0 : definition_fail(definition, "nothing follows =");
}

static int parse_named(struct definition *definition, const char *at, struct pool *pool)
{
    definition->name = take_until(&at, " =\"", pool);
    if (check_name(definition, definition->name) < 0 || take_labels(definition, &at, pool) < 0)
        return -EINVAL;
    if (*at != '=')
        return definition_fail(definition, "expected = after '%s', as in: %s NAME %s= ...", definition->name,
                               keyword_at(definition->kind),
                               definition->kind == DEFINES_METRIC ? "\"unit\" \"what it is\" " : "");
    return take_body(definition, at + 1 + strspn(at + 1, " "), pool);
}

static int parse_include(struct definition *definition, const char *at, struct pool *pool)
{
    const char *words[5];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = take_until(&at, " ", pool);
    definition->name = words[0];
    if (!*words[1])
        return check_name(definition, definition->name);
    if (!equals_ignoring_case(words[1], "on") || !equals_ignoring_case(words[3], "as") || !*words[4] || *at)
        return definition_fail(definition, "expected: include TABLE, or include TABLE on PMU as SUFFIX");
    definition->pmu = words[2];
    definition->suffix = words[4];
    return check_name(definition, definition->pmu) < 0 ? -EINVAL : check_name(definition, definition->suffix);
}

static int check_format(const struct definition *definition, const char *number)
{
    char *end;
    long format = strtol(number, &end, 10);
    if (*end || format < 1)
        return definition_fail(definition, "expected: format %d", METRIC_FORMAT);
    return format <= METRIC_FORMAT
               ? 0
               : definition_fail(definition, "format %ld needs a later ergmeter: this one reads format %d",
                                 format, METRIC_FORMAT);
}

static int fail_keyword(const struct definition *definition, const char *word)
{
    struct nearest nearest = {.typed = word};
    for (size_t i = 0; i < KEYWORDS; i++)
        nearest_consider(&nearest, keyword_at(i));
    if (nearest.best)
        return definition_fail(definition, "unknown keyword '%s': did you mean '%s'?", word, nearest.best);
    return definition_fail(definition,
                           "a line starts with metric, let, event, alias, group, include, cpu, about or "
                           "format, not '%.30s'; indent it to continue the line before",
                           word);
}

static int parse_statement(struct metric_file *file, const char *at, int line, struct pool *pool)
{
    struct definition definition = {.name = "",
                                    .text = "",
                                    .unit = "",
                                    .about = "",
                                    .file = file->name,
                                    .line = line,
                                    .built_in = file->built_in};
    if (strlen(at) > LONGEST_STATEMENT)
        return definition_fail(&definition, "the definition is longer than %d bytes", LONGEST_STATEMENT);
    size_t keyword = keyword_of(at);
    const char *word = take_until(&at, " ", pool);
    if (keyword == KEYWORDS)
        return fail_keyword(&definition, word);
    if (keyword == SAYS_FORMAT)
        return check_format(&definition, at);
    if (keyword == SAYS_ABOUT) {
        file->about = pool_string(pool, at);
        return 0;
    }
    definition.kind = (enum definition_kind)keyword;
    int result;
    if (keyword == DEFINES_CPU) {
        definition.text = pool_string(pool, at);
        result =
            *at ? 0 : definition_fail(&definition, "a pattern must follow 'cpu', such as AuthenticAMD-25-.*");
    } else {
        result = (keyword == DEFINES_INCLUDE ? parse_include : parse_named)(&definition, at, pool);
    }
    struct definition *items = pool_grow(pool, file->items, file->count, sizeof(*items));
    if (!items)
        return fail_no_memory();
    file->items = items;
    items[file->count++] = definition;
    return result;
}

int metric_file_parse(struct metric_file *file, const char *bytes, size_t size, struct pool *pool)
{
    if (memchr(bytes, '\0', size))
        return fail(EINVAL, "%s is not text in UTF-8: if it is UTF-16, save it as UTF-8", file->name);
    struct lines lines = {bytes, bytes + size, 1, starts_statement};
    struct text statement = {0};
    int result = 0;
    file->about = "";
    for (int line; result == 0 && (line = lines_next(&lines, &statement));)
        result = parse_statement(file, text_string(&statement), line, pool);
    pool->failed |= statement.failed;
    text_free(&statement);
    return pool->failed ? fail_no_memory() : result;
}

int metric_file_read(struct metric_file *file, struct pool *pool)
{
    FILE *stream = fopen(file->name, "re");
    if (!stream)
        return fail(EINVAL, "cannot read the metrics file %s: %s", file->name, strerror(errno));
    char *bytes = malloc(METRIC_FILE_LARGEST + 1);
    size_t size = bytes ? fread(bytes, 1, METRIC_FILE_LARGEST + 1, stream) : 0;
    int result;
    if (!bytes)
        result = fail_no_memory();
    else if (ferror(stream))
        result = fail(EINVAL, "cannot read the metrics file %s: %s", file->name, strerror(errno));
    else if (size > METRIC_FILE_LARGEST)
        result = fail(EINVAL, "%s is larger than a metrics file may be, 1 MiB", file->name);
    else
        result = metric_file_parse(file, bytes, size, pool);
    free(bytes);
    fclose(stream);
    return result;
}
