#include "control/cpu/bounds.h"

#include "base/error.h"
#include "base/quantity.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#define HERTZ(number) quantity_text(number, "Hz").string

int clock_domains_add(struct clock_domains *domains, const struct clock_domain *domain, struct pool *pool)
{
    domains->items = pool_grow(pool, domains->items, domains->count, sizeof(*domain));
    if (!domains->items)
        return fail_no_memory();
    domains->items[domains->count++] = *domain;
    return 0;
}

static double hertz_of(const char *value)
{
    return parse_double(value, NULL) * 1e3;
}

static int read_hertz(const struct knob_driver *driver, const char *address, double *hertz)
{
    char value[KNOB_VALUE_MAX];
    int result = driver->read(address, value);
    if (result < 0)
        return result;
    *hertz = hertz_of(value);
    return strchr("0123456789", value[0]) ? 0 : fail(EINVAL, "%s does not hold a frequency", address);
}

/* The place of the last "min" or "max". */
static size_t bound_word(const char *address)
{
    size_t at = strlen(address);
    while (at > 0 && !starts_with(address + at, "min") && !starts_with(address + at, "max"))
        at--;
    return at;
}

bool bound_is_max(const char *address)
{
    return starts_with(address + bound_word(address), "max");
}

enum knob_stage bound_stage(const char *address, const char *now, const char *value)
{
    if (!now)
        return STAGE_VALUE;
    bool rises = hertz_of(value) > hertz_of(now);
    return rises == bound_is_max(address) ? STAGE_WIDEN : STAGE_VALUE;
}

static struct control_state *state_of_package(struct control_states *states, size_t first,
                                              const struct part *part)
{
    for (size_t i = first; part->kind == PART_PACKAGE && i < states->count; i++)
        if (memcmp(&states->items[i].part.numbers, &part->numbers, sizeof(part->numbers)) == 0)
            return &states->items[i];
    return NULL;
}

int bounds_get(const struct clock_kind *kind, enum bound bound, const struct part *part,
               struct control_states *states, struct pool *pool)
{
    struct clock_domains domains = {0};
    size_t first = states->count;
    int result = kind->find(&domains, part, NULL, pool);
    for (size_t i = 0; result == 0 && i < domains.count; i++) {
        const struct clock_domain *domain = &domains.items[i];
        struct control_state state = {.part = domain->part,
                                      .least = domain->least,
                                      .most = domain->most,
                                      .steps = domain->steps,
                                      .step_count = domain->step_count};
        result = read_hertz(domain->driver, bound == BOUND_MIN ? domain->min_address : domain->max_address,
                            &state.number);
        if (result < 0)
            break;
        /* A package shows the widest bounds of its domains. */
        struct control_state *earlier = state_of_package(states, first, &domain->part);
        if (!earlier) {
            result = control_states_add(states, &state, pool);
            continue;
        }
        double number = (bound == BOUND_MIN ? fmin : fmax)(earlier->number, state.number);
        if (state.most - state.least > earlier->most - earlier->least)
            *earlier = state;
        earlier->number = number;
    }
    return result;
}

/* A maximum goes down to a step and a minimum up, so that both hold. A fixed frequency takes the nearest. */
static double fit(const struct clock_domain *domain, enum bound bound, double wanted)
{
    wanted = fmin(fmax(wanted, domain->lowest), domain->highest);
    double below = floor(wanted / domain->grain) * domain->grain;
    double above = ceil(wanted / domain->grain) * domain->grain;
    if (domain->step_count && wanted >= domain->least && wanted <= domain->most) {
        size_t i = 0;
        while (i + 1 < domain->step_count && domain->steps[i] < wanted)
            i++;
        above = domain->steps[i];
        below = i > 0 && above > wanted ? domain->steps[i - 1] : above;
    }
    if (bound == BOUND_BOTH)
        return wanted - below <= above - wanted ? below : above;
    return bound == BOUND_MAX ? below : above;
}

static int add_bound(struct change_list *changes, const struct clock_kind *kind,
                     const struct clock_domain *domain, enum bound bound, const char *value,
                     struct pool *pool)
{
    const char *name = pool_printf(pool, "%s-%s", bound == BOUND_MIN ? "min" : "max", kind->name);
    return change_list_add(
        changes, &(struct change){.label = part_label(pool, name, &domain->part),
                                  .driver = domain->driver,
                                  .address = bound == BOUND_MIN ? domain->min_address : domain->max_address,
                                  .value = value,
                                  .unit = "Hz",
                                  .scale = 1e3});
}

/* Where domains differ, as on a hybrid CPU, a frequency need only suit one of them. */
static int parse_for_domains(const struct clock_domains *domains, const char *text, double *hertz)
{
    double lowest = INFINITY;
    double highest = 0;
    for (size_t i = 0; i < domains->count; i++) {
        lowest = fmin(lowest, domains->items[i].lowest);
        highest = fmax(highest, domains->items[i].highest);
    }
    return quantity_parse_within(text, "Hz", lowest, highest, hertz);
}

static int plan_domain(const struct clock_kind *kind, enum bound bound, const struct clock_domain *domain,
                       const char *text, double wanted, struct change_list *changes, struct pool *pool)
{
    bool to_top = equals_ignoring_case(text, "max");
    double hertz = to_top ? domain->most : domain->least;
    if (to_top || equals_ignoring_case(text, "min")) {
        if (!hertz)
            return fail(ENODATA, "the kernel does not give the range of %s, so give a number",
                        part_label(pool, kind->name, &domain->part));
    } else {
        hertz = fit(domain, bound, wanted);
        if (hertz != wanted)
            change_list_note(changes, "where the %s cannot be %s, it becomes %s", kind->name, HERTZ(wanted),
                             HERTZ(hertz));
    }
    const char *value = pool_printf(pool, "%.0f%s", hertz / 1e3, to_top && domain->top_will_rise ? "+" : "");
    int result = bound & BOUND_MIN ? add_bound(changes, kind, domain, BOUND_MIN, value, pool) : 0;
    return result == 0 && bound & BOUND_MAX ? add_bound(changes, kind, domain, BOUND_MAX, value, pool)
                                            : result;
}

int bounds_plan(const struct clock_kind *kind, enum bound bound, const struct part *part, const char *value,
                struct change_list *changes)
{
    struct pool pool = {0};
    struct clock_domains domains = {0};
    double wanted = 0;
    int result = kind->find(&domains, part, changes, &pool);
    if (result == 0)
        result = parse_for_domains(&domains, value, &wanted);
    for (size_t i = 0; result == 0 && i < domains.count; i++)
        result = plan_domain(kind, bound, &domains.items[i], value, wanted, changes, &pool);
    if (result == 0 && pool.failed)
        result = fail_no_memory();
    pool_free(&pool);
    return result;
}

static void swap_bound(char *word)
{
    bool was_max = word[1] == 'a';
    word[1] = was_max ? 'i' : 'a';
    word[2] = was_max ? 'n' : 'x';
}

static int check_against_other(struct change_list *changes, struct change change)
{
    bool is_max = bound_is_max(change.address);
    char address[KNOB_ADDRESS_MAX];
    snprintf(address, sizeof(address), "%s", change.address);
    swap_bound(address + bound_word(address));

    const char *planned = change_list_value(changes, change.driver, address);
    double hertz = hertz_of(change.value);
    double other = planned ? hertz_of(planned) : 0;
    if (!planned && read_hertz(change.driver, address, &other) < 0)
        return 0; /* a sysroot may hold just one of the two */
    if (is_max ? hertz >= other : hertz <= other)
        return 0;
    char *label = pool_copy(&changes->pool, change.label, strlen(change.label) + 1);
    if (!label)
        return fail_no_memory();
    swap_bound(label);
    if (planned)
        return fail(EINVAL, "%s would be %s, which is %s %s, at %s", change.label, HERTZ(hertz),
                    is_max ? "below" : "above", label, HERTZ(other));
    /* The kernel would clamp it, or refuse; and a clamped value could not be saved. */
    change_list_note(changes, "%.*s %s to %s too, where it is %s that", (int)strcspn(label, "."), label,
                     is_max ? "falls" : "rises", HERTZ(hertz), is_max ? "above" : "below");
    change.label = label;
    change.address = address;
    return change_list_add(changes, &change);
}

int bounds_cross_check(struct change_list *changes, const struct knob_driver *driver)
{
    int result = 0;
    for (size_t i = 0, count = changes->count; result == 0 && i < count; i++)
        if (changes->items[i].driver == driver && changes->items[i].value)
            result = check_against_other(changes, changes->items[i]);
    return result;
}
