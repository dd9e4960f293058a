#include "control/readings.h"

#include "base/error.h"
#include "base/quantity.h"

#include <ergmeter.h>
#include <errno.h>
#include <string.h>

static void add_reading(struct control_readings *readings, const struct control_reading *reading)
{
    struct control_reading *items =
        pool_grow(&readings->pool, readings->items, readings->count, sizeof(*items));
    if (!items)
        return;
    items[readings->count++] = *reading;
    readings->items = items;
}

static void add_control(struct control_readings *readings, const struct setting_name *name)
{
    struct control_states states = {0};
    int error = name->control->get(&name->part, &states, &readings->pool);
    if (!error && !states.count)
        error = fail(ENODEV, "this machine has no such part");
    if (error) {
        add_reading(readings, &(struct control_reading){.name = *name,
                                                        .missing = pool_string(&readings->pool, erg_error()),
                                                        .error = error});
        return;
    }
    for (size_t i = 0; i < states.count; i++) {
        struct control_reading reading = {
            .name = *name, .state = states.items[i], .is_whole = name->part.kind == PART_ALL};
        reading.name.part = reading.state.part;
        reading.name.part.address = name->part.address;
        add_reading(readings, &reading);
    }
}

/* `frequency` has no state but that of min-frequency and max-frequency. */
static int add_both_ends(struct control_readings *readings, const struct setting_name *name, const char *key)
{
    static const char *const ends[] = {"min", "max"};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        struct setting_name end = *name;
        snprintf(end.name, sizeof(end.name), "%s-%.50s", ends[i], name->name);
        end.control = control_find(end.name, end.part.kind);
        if (!end.control || !end.control->get)
            return fail(EINVAL, "%s can be set, but has no value to read", key);
        add_control(readings, &end);
    }
    return 0;
}

int control_readings_add(struct control_readings *readings, const char *key)
{
    struct setting_name name;
    int error = key ? setting_name_parse(&name, key) : 0;
    if (!key) {
        for (const struct control *const *control = control_registry; *control; control++) {
            name = control_whole_name(*control);
            if ((*control)->get && strcmp(name.name, "msr") != 0)
                add_control(readings, &name);
        }
    } else if (!error && name.control && name.control->get) {
        add_control(readings, &name);
    } else if (!error) {
        error = add_both_ends(readings, &name, key);
    }
    return !error && readings->pool.failed ? fail_no_memory() : error;
}

static bool are_of_one_control(const struct control_reading *a, const struct control_reading *b)
{
    return a->name.control == b->name.control && a->name.part.address == b->name.part.address;
}

static bool are_alike(const struct control_reading *a, const struct control_reading *b)
{
    const struct control_state *x = &a->state;
    const struct control_state *y = &b->state;
    return are_of_one_control(a, b) && !a->missing && !b->missing && a->name.part.kind == b->name.part.kind &&
           strings_equal(x->word, y->word) && x->number == y->number && x->least == y->least &&
           x->most == y->most && x->step_count == y->step_count && strings_equal(x->choices, y->choices);
}

static void join(struct control_reading *into, const struct control_reading *other)
{
    cpu_list_add_all(&into->name.part.numbers, &other->name.part.numbers);
    into->is_whole |= other->is_whole;
}

void control_readings_fold(struct control_readings *readings)
{
    struct control_reading *items = readings->items;
    size_t kept = 0;
    for (size_t i = 0; i < readings->count; i++) {
        size_t like = 0;
        while (like < kept && !are_alike(&items[like], &items[i]))
            like++;
        if (like < kept)
            join(&items[like], &items[i]);
        else
            items[kept++] = items[i];
    }
    readings->count = kept;
    for (size_t i = 0; i < kept; i++) {
        for (size_t other = 0; other < kept; other++)
            items[i].is_whole &= other == i || !are_of_one_control(&items[i], &items[other]);
        if (items[i].is_whole)
            items[i].name.part = (struct part){.kind = PART_ALL, .address = items[i].name.part.address};
    }
}

void control_readings_free(struct control_readings *readings)
{
    pool_free(&readings->pool);
    *readings = (struct control_readings){0};
}

const char *control_reading_value(const struct control_reading *reading, struct pool *pool)
{
    const char *unit = reading->name.control->unit;
    return reading->state.word
               ? reading->state.word
               : pool_string(pool, quantity_text(reading->state.number, unit ? unit : "").string);
}
