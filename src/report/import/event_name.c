#include "report/import/event_name.h"

#include "base/text.h"
#include "sources/perf/generic.h"

#include <string.h>
#include <strings.h>

static const char MODES[] = "ukhIGH";
static const char MODIFIERS[] = "ukhIGHpPSDWebRX";

static const char *lower_copy(struct pool *pool, const char *start, size_t length)
{
    return lower_case((char *)pool_printf(pool, "%.*s", (int)length, start));
}

static const char *modes_among(const char *modifiers, struct pool *pool)
{
    char modes[sizeof(MODES)] = "";
    size_t count = 0;
    for (const char *mode = MODES; *mode; mode++)
        if (strchr(modifiers, *mode))
            modes[count++] = *mode;
    /* Host only is perf's default, and user with kernel leaves out just a hypervisor. */
    count -= count && modes[count - 1] == 'H' && !strchr(modes, 'G');
    modes[count] = '\0';
    return strcmp(modes, "uk") == 0 || strcmp(modes, "ukh") == 0 ? "" : pool_string(pool, modes);
}

static void take_generic_name(struct event_name *name, struct pool *pool)
{
    struct pool scratch = {0};
    struct perf_generic generic;
    for (size_t i = 0; perf_generic_at(i, &generic, &scratch); i++) {
        if (strcasecmp(name->body, generic.name) != 0 &&
            !(generic.alias && strcmp(name->body, generic.alias) == 0))
            continue;
        /* ergmeter's default channels have the long names of these two. */
        bool by_alias = strcmp(generic.name, "faults") == 0 || strcmp(generic.name, "cs") == 0;
        name->body = pool_string(pool, by_alias ? generic.alias : generic.name);
        name->is_software = generic.type == PERF_TYPE_SOFTWARE;
        name->is_clock = generic.nature == PERF_CLOCK;
        name->needs_kernel = generic.nature == PERF_KERNEL_ONLY;
        break;
    }
    pool_free(&scratch);
}

struct event_name event_name_parse(const char *printed, struct pool *pool)
{
    struct event_name name = {.pmu = ""};
    const char *opening = strchr(printed, '/');
    const char *closing = strrchr(printed, '/');
    const char *modifiers = "";
    size_t length = strlen(printed);
    if (opening != closing) {
        name.pmu = lower_copy(pool, printed, (size_t)(opening - printed));
        modifiers = closing + 1;
        printed = opening + 1;
        length = (size_t)(closing - printed);
    }
    /* A hybrid's may stand inside the slashes, as in cpu_core/cycles:u/. A tracepoint has a colon too. */
    const char *colon = memrchr(printed, ':', length);
    if (colon && colon + 1 + strspn(colon + 1, MODIFIERS) == printed + length) {
        modifiers = colon + 1;
        length = (size_t)(colon - printed);
    }
    name.body = lower_copy(pool, printed, length);
    name.modes = modes_among(modifiers, pool);
    if (strcmp(name.pmu, "cpu") == 0 || strcmp(name.pmu, "default_core") == 0 ||
        starts_with(name.pmu, "armv8_pmuv3") || starts_with(name.pmu, "armv8_neoverse") ||
        starts_with(name.pmu, "armv9_neoverse"))
        name.pmu = "";
    take_generic_name(&name, pool);
    return name;
}

const char *event_name_join(const struct event_name *name, struct pool *pool)
{
    if (*name->pmu || strpbrk(name->body, "=,"))
        return pool_printf(pool, "%s/%s/%s", *name->pmu ? name->pmu : "cpu", name->body, name->modes);
    return pool_printf(pool, "%s%s%s", name->body, *name->modes ? ":" : "", name->modes);
}
