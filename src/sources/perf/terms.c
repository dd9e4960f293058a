#include "sources/perf/terms.h"

#include "base/error.h"
#include "base/nearest.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"

struct term {
    char name[CHANNEL_NAME_MAX];
    const char *value; /* NULL for a bare word */
};

/* The bits of one config word that hold a field, filled from the lowest. */
struct field {
    size_t config;
    uint64_t mask;
};

bool perf_is_word(const char *text)
{
    return *text && !text[strspn(text, DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_")];
}

static bool parse_digits(const char *text, int base, uint64_t *number)
{
    errno = 0;
    *number = strtoull(text, NULL, base);
    return *text && !text[strspn(text, base == 16 ? HEX_DIGITS : DIGITS)] && errno == 0;
}

static bool parse_number(const char *text, uint64_t *number)
{
    bool hex = starts_with(text, "0x") || starts_with(text, "0X");
    return parse_digits(hex ? text + 2 : text, hex ? 16 : 10, number);
}

bool perf_parse_raw(const char *text, uint64_t *config)
{
    return text[0] == 'r' && parse_digits(text + (starts_with(text, "r0x") ? 3 : 1), 16, config);
}

bool perf_pmu_has_event(const char *pmu, const char *event)
{
    return perf_is_word(event) && sys_exists(PMU_FOLDER "/%s/events/%s", pmu, event);
}

/* `*cursor` becomes NULL after the last term. */
static bool next_term(const char **cursor, struct term *term)
{
    if (!*cursor)
        return false;
    size_t length = strcspn(*cursor, ",");
    snprintf(term->name, sizeof(term->name), "%.*s", (int)length, *cursor);
    char *equals = strchr(term->name, '=');
    if (equals)
        *equals = '\0';
    term->value = equals ? equals + 1 : NULL;
    *cursor = (*cursor)[length] ? *cursor + length + 1 : NULL;
    return true;
}

static int term_number(const struct term *term, uint64_t *number)
{
    *number = 1;
    if (!perf_is_word(term->name))
        return fail(EINVAL, "'%s' is not the name of an event or field", term->name);
    if (term->value && !parse_number(term->value, number))
        return fail(EINVAL, "%s needs a number of at most 64 bits, not '%s'", term->name, term->value);
    return 0;
}

int perf_terms_check(const char *terms)
{
    uint64_t number;
    int result = 0;
    for (struct term term; result == 0 && next_term(&terms, &term);)
        result = term_number(&term, &number);
    return result;
}

/* Returns what follows config, config1 or config2; or NULL. */
static const char *skip_config(const char *text, size_t *config)
{
    if (!starts_with(text, "config"))
        return NULL;
    text += strlen("config");
    *config = *text >= '1' && *text < '0' + PERF_CONFIGS ? (size_t)(*text - '0') : 0;
    return text + (*config != 0);
}

/* Such as config:0-7,32-35. */
static bool parse_format(const char *format, struct field *field)
{
    struct cpu_list bits;
    const char *rest = skip_config(format, &field->config);
    if (!rest || *rest != ':' || cpu_list_parse(&bits, rest + 1) < 0)
        return false;
    field->mask = bits.words[0];
    return field->mask && cpu_list_next(&bits, 63) < 0;
}

static int fail_unknown(const char *pmu, const char *word)
{
    struct pool pool = {0};
    struct nearest nearest = {.typed = word};
    static const char *const folders[] = {"events", "format"};
    for (size_t f = 0; f < COUNT_OF(folders); f++) {
        struct names names;
        sys_list(&pool, &names, PMU_FOLDER "/%s/%s", pmu, folders[f]);
        for (size_t i = 0; i < names.count; i++)
            if (perf_is_word(names.items[i]) && strcmp(names.items[i], word) != 0)
                nearest_consider(&nearest, names.items[i]);
    }
    int result =
        nearest.best
            ? fail(EINVAL, "%s has no event or field '%s': did you mean '%s'?", pmu, word, nearest.best)
            : fail(EINVAL, "%s has no event or field '%s': see " PMU_FOLDER "/%s", pmu, word, pmu);
    pool_free(&pool);
    return result;
}

static int find_field(const char *pmu, const char *name, struct field *field)
{
    char format[128];
    const char *rest = skip_config(name, &field->config);
    field->mask = UINT64_MAX;
    if (rest && !*rest)
        return 0;
    if (sys_read_text(format, sizeof(format), PMU_FOLDER "/%s/format/%s", pmu, name) < 0)
        return fail_unknown(pmu, name);
    if (!parse_format(format, field))
        return fail(EINVAL, "%s lies in '%s', not in bits of config, config1 or config2", name, format);
    return 0;
}

static int apply_field(struct perf_code *code, const struct term *term)
{
    uint64_t number;
    struct field field = {0};
    if (term_number(term, &number) < 0 || find_field(code->pmu->name, term->name, &field) < 0)
        return -EINVAL;
    uint64_t packed = 0;
    for (uint64_t mask = field.mask; mask; mask &= mask - 1, number >>= 1)
        packed |= number & 1 ? mask & -mask : 0;
    if (number)
        return fail(EINVAL, "%s=%s does not fit in the field's %d bits", term->name, term->value,
                    __builtin_popcountll(field.mask));
    code->config[field.config] = (code->config[field.config] & ~field.mask) | packed;
    return 0;
}

static bool has_term(const char *terms, const char *name)
{
    for (struct term term; next_term(&terms, &term);)
        if (strcmp(term.name, name) == 0)
            return true;
    return false;
}

/* An event's file may leave a field to the user, as "core=?". */
static int apply_event(struct perf_code *code, const char *event, const char *users_terms)
{
    char text[512];
    if (sys_read_text(text, sizeof(text), PMU_FOLDER "/%s/events/%s", code->pmu->name, event) < 0)
        return fail_unknown(code->pmu->name, event);
    const char *cursor = text;
    for (struct term term; next_term(&cursor, &term);) {
        bool open = term.value && strcmp(term.value, "?") == 0;
        if (open && !has_term(users_terms, term.name))
            return fail(EINVAL, "%s needs %s=NUMBER", event, term.name);
        if (!open && apply_field(code, &term) < 0)
            return -EINVAL;
    }
    return 0;
}

int perf_terms_apply_event(struct perf_code *code, const char *event)
{
    return apply_event(code, event, NULL);
}

static bool is_event(const struct perf_code *code, const struct term *term)
{
    return !term->value && perf_pmu_has_event(code->pmu->name, term->name);
}

int perf_terms_apply(struct perf_code *code, const char *terms, char event_name[CHANNEL_NAME_MAX])
{
    /* The event goes first wherever it stands, so that the user's own fields override it. */
    struct term term;
    event_name[0] = '\0';
    for (const char *cursor = terms; next_term(&cursor, &term);) {
        if (!is_event(code, &term))
            continue;
        if (event_name[0])
            return fail(EINVAL, "%s and %s are two events: name each by itself", event_name, term.name);
        memcpy(event_name, term.name, CHANNEL_NAME_MAX);
        if (apply_event(code, event_name, terms) < 0)
            return -EINVAL;
    }
    for (const char *cursor = terms; next_term(&cursor, &term);) {
        uint64_t raw;
        if (is_event(code, &term))
            continue;
        if (!term.value && perf_parse_raw(term.name, &raw))
            code->config[0] = raw;
        else if (apply_field(code, &term) < 0)
            return -EINVAL;
    }
    return 0;
}
