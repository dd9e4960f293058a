#include "control/setting_name.h"

#include "base/error.h"
#include "base/nearest.h"
#include "control/launch/launch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const char *const part_words[] = {
    [PART_ALL] = "", [PART_PACKAGE] = "package", [PART_CPU] = "cpu", [PART_GPU] = "gpu"};

/* What the kernel and other tools call them. These are only suggested, so that each idea has one spelling. */
static const struct {
    const char *typed, *meant;
} hints[] = {
    {"freq", "frequency"},
    {"core-freq", "frequency"},
    {"max-freq", "max-frequency"},
    {"min-freq", "min-frequency"},
    {"scaling-max-freq", "max-frequency"},
    {"scaling-min-freq", "min-frequency"},
    {"scaling-governor", "governor"},
    {"uncore", "uncore-frequency"},
    {"uncore-freq", "uncore-frequency"},
    {"epp", "energy-preference"},
    {"energy-performance-preference", "energy-preference"},
    {"boost", "turbo"},
    {"no-turbo", "turbo"},
    {"power", "power-limit"},
    {"power-cap", "power-limit"},
    {"pl1", "power-limit"},
    {"pl2", "short-power-limit"},
    {"idle", "deepest-idle-state"},
    {"cstate", "deepest-idle-state"},
    {"c-state", "deepest-idle-state"},
    {"hyperthreading", "smt"},
    {"offline", "online"},
    {"thp", "transparent-huge-pages"},
    {"quiet", "preset=quiet"},
};

const struct control *control_find(const char *name, enum part_kind kind)
{
    for (const struct control *const *control = control_registry; *control; control++)
        if (strcmp((*control)->name, name) == 0 && ((*control)->parts & 1U << kind))
            return *control;
    return NULL;
}

struct setting_name control_whole_name(const struct control *control)
{
    struct setting_name whole = {.control = control,
                                 .part.kind = control->parts & 1U << PART_GPU ? PART_GPU : PART_ALL};
    snprintf(whole.name, sizeof(whole.name), "%s", control->name);
    return whole;
}

static unsigned parts_taken(const char *name)
{
    unsigned parts = 0;
    for (const struct control *const *control = control_registry; *control; control++)
        if (strcmp((*control)->name, name) == 0)
            parts |= (*control)->parts;
    if (launch_is_setting(name) || strcmp(name, "preset") == 0)
        parts |= 1U << PART_ALL;
    return parts;
}

static int refuse_name(const char *name, const char *key)
{
    struct nearest nearest = {.typed = name};
    for (const struct control *const *control = control_registry; *control; control++)
        nearest_consider(&nearest, (*control)->name);
    for (size_t i = 0; i < LAUNCH_SETTINGS; i++)
        nearest_consider(&nearest, launch_names[i]);
    nearest_consider(&nearest, "preset");
    for (size_t i = 0; i < COUNT_OF(hints); i++)
        if (strcmp(hints[i].typed, name) == 0)
            nearest.best = hints[i].meant;
    if (nearest.best)
        return fail(EINVAL, "unknown setting '%.80s': did you mean '%s'?", key, nearest.best);
    return fail(EINVAL, "unknown setting '%.80s': `ergmeter get` lists this machine's", key);
}

static int refuse_part(const char *name, const char *key)
{
    static const char *const examples[] = {
        [PART_ALL] = "", [PART_PACKAGE] = ".package.0", [PART_CPU] = ".cpu.0-3,8", [PART_GPU] = ".gpu.0"};
    struct text forms = {0};
    unsigned parts = parts_taken(name);
    for (unsigned kind = 0; kind < COUNT_OF(examples); kind++)
        if (parts & 1U << kind)
            text_printf(&forms, "%s%s%s",
                        !forms.length         ? ""
                        : parts >> (kind + 1) ? ", "
                                              : " or ",
                        name, examples[kind]);
    int error = fail(EINVAL, "'%.80s' does not name a part that %s applies to: write %s", key, name,
                     text_string(&forms));
    text_free(&forms);
    return error;
}

/* `rest` is empty, or starts with a dot. */
static bool parse_part(struct part *part, const char *rest)
{
    if (!*rest++)
        return true;
    size_t length = strcspn(rest, ".");
    for (unsigned kind = PART_PACKAGE; kind < COUNT_OF(part_words); kind++) {
        if (strlen(part_words[kind]) != length || !starts_with(rest, part_words[kind]))
            continue;
        part->kind = kind;
        if (!rest[length])
            return kind == PART_GPU;
        return cpu_list_parse(&part->numbers, rest + length + 1) == 0 && cpu_list_count(&part->numbers) > 0;
    }
    return false;
}

static int take_address(struct part *part, const char **rest, const char *key)
{
    char *end = NULL;
    unsigned long long address = starts_with(*rest, ".0x") ? strtoull(*rest + 1, &end, 16) : 0;
    if (!end || (*end && *end != '.') || address > UINT32_MAX)
        return fail(EINVAL, "'%.80s' needs a register's address in hexadecimal, as in msr.0x1a4", key);
    part->address = (uint32_t)address;
    *rest = end;
    return 0;
}

static int parse_plain(struct setting_name *parsed, const char *plain, const char *key)
{
    size_t length = strcspn(plain, ".");
    snprintf(parsed->name, sizeof(parsed->name), "%.*s", (int)length, plain);
    unsigned parts = parts_taken(parsed->name);
    if (!parts)
        return refuse_name(parsed->name, key);
    const char *rest = plain + length;
    int error = strcmp(parsed->name, "msr") == 0 ? take_address(&parsed->part, &rest, key) : 0;
    if (error)
        return error;
    if (!parse_part(&parsed->part, rest) || !(parts & 1U << parsed->part.kind))
        return refuse_part(parsed->name, key);
    parsed->control = control_find(parsed->name, parsed->part.kind);
    return 0;
}

int setting_name_parse(struct setting_name *parsed, const char *key)
{
    *parsed = (struct setting_name){0};
    char *plain = strdup(key);
    if (!plain)
        return fail_no_memory();
    for (char *at = lower_case(plain); (at = strchr(at, '_'));)
        *at = '-';
    int error = parse_plain(parsed, plain, key);
    free(plain);
    return error;
}

const char *part_string(const struct part *part, struct pool *pool)
{
    struct text numbers = {0};
    if (part->kind != PART_ALL)
        cpu_list_format(&part->numbers, &numbers);
    const char *string =
        pool_printf(pool, "%s%s%s", part_words[part->kind], numbers.length ? "." : "", text_string(&numbers));
    pool->failed |= numbers.failed;
    text_free(&numbers);
    return string;
}

const char *setting_name_string(const struct setting_name *name, struct pool *pool)
{
    const char *address =
        strcmp(name->name, "msr") == 0 ? pool_printf(pool, ".0x%x", (unsigned)name->part.address) : "";
    return pool_printf(pool, "%s%s%s%s", name->name, address, name->part.kind == PART_ALL ? "" : ".",
                       part_string(&name->part, pool));
}
