#include "control/governor/arbiter.h"

#include "base/error.h"

#include <errno.h>
#include <string.h>

struct arbitrated_knob {
    struct change change; /* its value is the default */
    const char *now, *elected;
};

/* Stands for a change without a value: another knob moves this one, so it must be put back afterwards. */
static const char MOVED[] = "";

static struct arbitrated_knob *find_knob(const struct arbiter *arbiter, const struct change *change)
{
    for (size_t i = 0; i < arbiter->count; i++) {
        const struct change *known = &arbiter->knobs[i].change;
        if (known->driver == change->driver && strcmp(known->address, change->address) == 0)
            return &arbiter->knobs[i];
    }
    return NULL;
}

static int add_knob(struct arbiter *arbiter, const struct change *change)
{
    char value[KNOB_VALUE_MAX];
    int result = change->driver->read(change->address, value);
    if (result < 0)
        return result;
    struct pool *pool = &arbiter->pool;
    struct arbitrated_knob *knobs = pool_grow(pool, arbiter->knobs, arbiter->count, sizeof(*knobs));
    if (!knobs)
        return fail_no_memory();
    arbiter->knobs = knobs;
    struct arbitrated_knob *knob = &knobs[arbiter->count++];
    knob->change = (struct change){.label = pool_string(pool, change->label),
                                   .driver = change->driver,
                                   .address = pool_string(pool, change->address),
                                   .unit = pool_string(pool, change->unit),
                                   .scale = change->scale};
    knob->now = knob->change.value = pool_string(pool, value);
    return 0;
}

int arbiter_learn(struct arbiter *arbiter, const struct change_list *changes, struct wish *wish)
{
    for (size_t i = 0; i < changes->count; i++)
        if (changes->items[i].irreversible)
            return fail(EINVAL, "%s cannot be undone, so it is not for a region", changes->items[i].label);
    int result = changes->count ? hold_reserve(arbiter->hold, changes) : 0;
    for (size_t i = 0; result == 0 && i < changes->count; i++)
        result = find_knob(arbiter, &changes->items[i]) ? 0 : add_knob(arbiter, &changes->items[i]);
    if (result < 0)
        return result;
    const char **values = pool_alloc(&arbiter->pool, (arbiter->count + 1) * sizeof(*values));
    for (size_t i = 0; values && i < changes->count; i++) {
        const struct change *change = &changes->items[i];
        values[find_knob(arbiter, change) - arbiter->knobs] =
            change->value ? pool_string(&arbiter->pool, change->value) : MOVED;
    }
    if (arbiter->pool.failed)
        return fail_no_memory();
    *wish = (struct wish){values, arbiter->count};
    return 0;
}

/* More hertz or watts are faster. Of other values nothing is known, so a dispute leaves the default. */
static const char *faster(const struct change *change, const char *a, const char *b)
{
    if (strcmp(a, b) == 0)
        return a;
    if (a == MOVED || b == MOVED || !change->unit ||
        (strcmp(change->unit, "Hz") != 0 && strcmp(change->unit, "W") != 0))
        return change->value;
    char *a_end;
    char *b_end;
    double difference = parse_double(a, &a_end) - parse_double(b, &b_end);
    return *a_end || *b_end ? change->value : difference >= 0 ? a : b;
}

void arbiter_keep_below(const struct arbiter *arbiter, struct wish *wish)
{
    for (size_t k = 0; k < wish->count; k++)
        if (wish->values[k] &&
            parse_double(wish->values[k], NULL) >= parse_double(arbiter->knobs[k].change.value, NULL))
            wish->values[k] = NULL;
}

void arbiter_vote(struct arbiter *arbiter, const struct wish *const *wishes, size_t count)
{
    for (size_t k = 0; k < arbiter->count; k++) {
        struct arbitrated_knob *knob = &arbiter->knobs[k];
        const char *wanted = knob->change.value;
        for (size_t i = 0; i < count; i++)
            if (k < wishes[i]->count && wishes[i]->values[k])
                wanted = wishes[i]->values[k];
        knob->elected = arbiter->votes ? faster(&knob->change, knob->elected, wanted) : wanted;
    }
    arbiter->votes++;
}

int arbiter_decide(struct arbiter *arbiter)
{
    if (!arbiter->votes)
        arbiter_vote(arbiter, NULL, 0);
    arbiter->votes = 0;
    struct change_list changes = {0};
    int result = 0;
    for (size_t k = 0; result == 0 && k < arbiter->count; k++) {
        const struct arbitrated_knob *knob = &arbiter->knobs[k];
        struct change change = knob->change;
        change.value = knob->elected == MOVED ? NULL : knob->elected;
        if (strcmp(knob->elected, knob->now) != 0)
            result = change_list_add(&changes, &change);
    }
    if (result == 0 && changes.count)
        result = hold_apply(arbiter->hold, &changes);
    for (size_t k = 0; result == 0 && k < arbiter->count; k++)
        arbiter->knobs[k].now = arbiter->knobs[k].elected;
    change_list_free(&changes);
    return result;
}

void arbiter_free(struct arbiter *arbiter)
{
    pool_free(&arbiter->pool);
}
