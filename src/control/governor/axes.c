#include "control/governor/axes.h"

#include "base/error.h"
#include "base/quantity.h"
#include "control/cpu/place.h"
#include "control/setting_name.h"
#include "os/clock.h"

#include <ergmeter.h>
#include <errno.h>
#include <math.h>
#include <string.h>

enum { COST_TRIES = 5 };

struct axis_kind {
    const char *control;
    const char *floor; /* the control whose value this one stays above, or NULL */
    double grain;
};

static const struct axis_kind CORE = {"max-frequency", "min-frequency", 1e8};
static const struct axis_kind UNCORE = {"max-uncore-frequency", "min-uncore-frequency", 1e8};
static const struct axis_kind GPU = {"power-limit", NULL, 1};

/* The steps are closer near the top, where a tight bound on the slowdown falls. */
static double value_at(const struct control_state *state, double floor_value, double grain, unsigned step)
{
    double lowest = fmax(state->least, floor_value);
    if (!(lowest > 0) || lowest >= state->number)
        return state->number;
    double target = state->number - (state->number - lowest) * pow(step / (AXIS_STEPS - 1.0), 1.4);
    if (!state->step_count)
        return step == AXIS_STEPS - 1 ? lowest : fmax(lowest, floor(target / grain) * grain);
    double nearest = state->number;
    for (size_t i = 0; i < state->step_count; i++)
        if (state->steps[i] >= lowest && fabs(state->steps[i] - target) < fabs(nearest - target))
            nearest = state->steps[i];
    return nearest;
}

struct domains {
    const struct control *control;
    struct control_states caps, floors;
};

static int read_domains(struct domains *domains, const struct axis_kind *kind, const struct part *part,
                        struct pool *pool)
{
    *domains = (struct domains){.control = control_find(kind->control, part->kind)};
    if (!domains->control)
        return fail(ENOTSUP, "there is no control %s", kind->control);
    const struct control *floor_control = kind->floor ? control_find(kind->floor, part->kind) : NULL;
    int result = domains->control->get(part, &domains->caps, pool);
    return result == 0 && floor_control ? floor_control->get(part, &domains->floors, pool) : result;
}

static double floor_of(const struct domains *domains, const struct control_state *cap)
{
    for (size_t i = 0; i < domains->floors.count; i++)
        if (memcmp(&domains->floors.items[i].part.numbers, &cap->part.numbers, sizeof(cap->part.numbers)) ==
            0)
            return domains->floors.items[i].number;
    return 0;
}

/* Adds nothing where the step comes to the same values as the one before. */
static int add_step(struct axis *axis, struct arbiter *arbiter, const struct domains *domains,
                    const struct axis_kind *kind, unsigned step)
{
    const struct control *control = domains->control;
    struct change_list changes = {0};
    bool is_new = false;
    double fastest = 0;
    int result = 0;
    for (size_t i = 0; result == 0 && i < domains->caps.count; i++) {
        const struct control_state *cap = &domains->caps.items[i];
        double least = floor_of(domains, cap);
        double value = value_at(cap, least, kind->grain, step);
        is_new |= value < (step > 1 ? value_at(cap, least, kind->grain, step - 1) : cap->number);
        fastest = fmax(fastest, value);
        if (value < cap->number)
            result = control->plan(&cap->part, quantity_text(value, control->unit).string, &changes);
    }
    if (result == 0 && is_new)
        result = arbiter_learn(arbiter, &changes, &axis->steps[axis->count]);
    if (result == 0 && is_new) {
        /* A package may show the highest cap of several domains. */
        arbiter_keep_below(arbiter, &axis->steps[axis->count]);
        axis->settings[axis->count++] =
            pool_printf(&arbiter->pool, "%s%s=%s", kind->control, kind == &GPU ? ".gpu" : "",
                        quantity_text(fastest, control->unit).string);
    }
    change_list_free(&changes);
    return result;
}

static int make_axis(struct axis *axis, struct arbiter *arbiter, const struct axis_kind *kind,
                     const struct part *part)
{
    struct pool pool = {0};
    struct domains domains;
    *axis = (struct axis){.count = 1};
    int result = read_domains(&domains, kind, part, &pool);
    for (unsigned step = 1; result == 0 && step < AXIS_STEPS; step++)
        result = add_step(axis, arbiter, &domains, kind, step);
    pool_free(&pool);
    if (result == 0 && axis->count == 1)
        return fail(ERANGE, "%s is already as low as its minimum lets it be", kind->control);
    return result;
}

static int add_axis(struct axes *axes, struct arbiter *arbiter, const struct axis_kind *kind,
                    const struct part *part)
{
    struct axis *axis = &axes->items[axes->count];
    int result = make_axis(axis, arbiter, kind, part);
    double cost = INFINITY;
    for (int i = 0; result == 0 && i < COST_TRIES; i++) {
        double start = clock_seconds();
        arbiter_vote(arbiter, (const struct wish *[]){&axis->steps[1]}, 1);
        result = arbiter_decide(arbiter);
        if (result == 0)
            result = arbiter_decide(arbiter);
        cost = fmin(cost, (clock_seconds() - start) / 2);
    }
    if (result == 0) {
        axes->count++;
        axes->switch_cost += cost;
    }
    return result;
}

int axes_of_cpus(struct axes *axes, struct arbiter *arbiter, const struct cpu_list *cpus)
{
    struct part cores = {.kind = PART_ALL};
    struct part packages = cores;
    struct pool pool = {0};
    struct topology topology = {0};
    int result = cpus ? topology_read(&topology, &pool) : 0;
    for (size_t i = 0; result == 0 && i < topology.cpu_count; i++) {
        const struct topology_cpu *cpu = &topology.cpus[i];
        if (!cpu_list_has(cpus, cpu->number))
            continue;
        cores.kind = PART_CPU;
        packages.kind = PART_PACKAGE;
        cpu_list_add(&cores.numbers, cpu->number);
        cpu_list_add(&packages.numbers, package_number(cpu));
    }
    *axes = (struct axes){0};
    if (result == 0) {
        result = add_axis(axes, arbiter, &CORE, &cores);
        const char *why = pool_string(&pool, erg_error());
        if (add_axis(axes, arbiter, &UNCORE, &packages) < 0 && result < 0)
            fail(-result, "%s", why);
    }
    pool_free(&pool);
    return axes->count ? 0 : result;
}

int axes_of_gpus(struct axes *axes, struct arbiter *arbiter, const struct cpu_list *gpus)
{
    *axes = (struct axes){0};
    return add_axis(axes, arbiter, &GPU, &(struct part){.kind = PART_GPU, .numbers = *gpus});
}

bool axes_exist_for_gpus(void)
{
    struct pool pool = {0};
    struct domains domains;
    bool exist =
        read_domains(&domains, &GPU, &(struct part){.kind = PART_GPU}, &pool) == 0 && domains.caps.count;
    pool_free(&pool);
    return exist;
}

size_t axes_wishes(const struct axes *axes, struct tuner_setting setting, const struct wish **wishes)
{
    for (unsigned i = 0; i < axes->count; i++)
        wishes[i] = &axes->items[i].steps[setting.step[i]];
    return axes->count;
}

void axes_describe(const struct axes *axes, struct tuner_setting setting, struct text *out)
{
    for (unsigned i = 0; i < axes->count; i++)
        if (setting.step[i])
            text_printf(out, "%s%s", out->length ? " " : "", axes->items[i].settings[setting.step[i]]);
}
