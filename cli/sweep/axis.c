#include "sweep/axis.h"

#include "base/error.h"
#include "base/quantity.h"
#include "os/host.h"
#include "sweep/setting.h"

#include <ergmeter.h>
#include <errno.h>
#include <math.h>
#include <string.h>

/* A range without a step, of a control that has none of its own, gets no more than this many. */
enum { USUAL_STEPS = 12 };

struct parser {
    struct axis *axis;
    struct pool *pool;
    struct control_state machine; /* what the control can be set to */
    const char *unit;             /* NULL for words */
};

static int add_value(struct parser *parser, const char *value)
{
    struct names *values = &parser->axis->values;
    if (values->count == MOST_AXIS_VALUES)
        return fail(E2BIG, "%s has more than %d values", parser->axis->name, MOST_AXIS_VALUES);
    for (size_t i = 0; i < values->count; i++)
        if (strcmp(values->items[i], value) == 0)
            return fail(EINVAL, "%s has the value '%s' twice", parser->axis->name, value);
    values->items = pool_grow(parser->pool, values->items, values->count, sizeof(*values->items));
    if (!values->items)
        return fail_no_memory();
    values->items[values->count++] = pool_string(parser->pool, value);
    return 0;
}

static int add_number(struct parser *parser, double number)
{
    if (*parser->unit)
        return add_value(parser, quantity_text(number, parser->unit).string);
    return add_value(parser, pool_printf(parser->pool, "%.15g", number));
}

static int parse_number(const struct parser *parser, const char *text, double *number)
{
    const struct control_state *machine = &parser->machine;
    if (!parser->axis->is_parameter && machine->most > 0)
        return quantity_parse_within(text, parser->unit, machine->least, machine->most, number);
    if (!parser->axis->is_parameter)
        return quantity_parse(text, parser->unit, number);
    char *end;
    *number = parse_double(text, &end);
    return end > text && !*end && isfinite(*number) ? 0 : fail(EINVAL, "'%s' is not a number", text);
}

/* 1, 2 or 5 times a power of ten. */
static double round_step(double span, const char *unit)
{
    static const double factors[] = {2, 2.5, 2};
    double step = strcmp(unit, "Hz") == 0 ? 1e8 : 1;
    for (size_t i = 0; span / step > USUAL_STEPS; i++)
        step *= factors[i % COUNT_OF(factors)];
    return step;
}

static int add_steps(struct parser *parser, double from, double to, double step)
{
    int result = 0;
    double steps = fabs(to - from) / step + 1e-9;
    for (int i = 0; result == 0 && i <= steps; i++)
        result = add_number(parser, from + copysign(i * step, to - from));
    return result;
}

/* The machine's own steps, or else round ones and both ends. */
static int add_between(struct parser *parser, double from, double to)
{
    const struct control_state *machine = &parser->machine;
    int result = 0;
    for (size_t i = 0; result == 0 && i < machine->step_count; i++) {
        double step = machine->steps[from <= to ? i : machine->step_count - 1 - i];
        if (step >= fmin(from, to) && step <= fmax(from, to))
            result = add_number(parser, step);
    }
    if (machine->step_count)
        return result;
    double step = copysign(round_step(fabs(to - from), parser->unit), to - from);
    double first = floor(from / step) + 1;
    result = add_number(parser, from);
    for (int i = 0; result == 0 && first + i < to / step; i++)
        result = add_number(parser, (first + i) * step);
    return result < 0 || from == to ? result : add_number(parser, to);
}

/* A value, FROM..TO or FROM..TO:STEP. */
static int add_item(struct parser *parser, const char *item)
{
    const char *dots = strstr(item, "..");
    bool is_parameter = parser->axis->is_parameter;
    if (!*item && !is_parameter)
        return fail(EINVAL, "%s has an empty value", parser->axis->name);
    if (!dots || !parser->unit)
        return add_value(parser, item);
    const char *colon = strchrnul(dots, ':');
    double from = 0, to = 0, step = 1;
    int result = parse_number(parser, pool_printf(parser->pool, "%.*s", (int)(dots - item), item), &from);
    if (result == 0)
        result =
            parse_number(parser, pool_printf(parser->pool, "%.*s", (int)(colon - dots - 2), dots + 2), &to);
    /* Such as ../input. */
    if (result < 0 && is_parameter)
        return add_value(parser, item);
    if (result == 0 && *colon)
        result = is_parameter ? parse_number(parser, colon + 1, &step)
                              : quantity_parse(colon + 1, parser->unit, &step);
    if (result == 0 && step <= 0)
        result = fail(EINVAL, "the step must be above 0");
    if (result < 0)
        return fail(-result, "%s=%s: %s", parser->axis->name, item, pool_string(parser->pool, erg_error()));
    return *colon || !*parser->unit ? add_steps(parser, from, to, step) : add_between(parser, from, to);
}

static int add_list(struct parser *parser, const char *list, char separator)
{
    struct text item = {0};
    int result = 0;
    for (const char *at = list; result == 0; at++) {
        if (*at && *at != separator) {
            at += at[0] == '\\' && at[1] == separator;
            text_append(&item, at, 1);
            continue;
        }
        result = item.failed ? fail_no_memory() : add_item(parser, text_string(&item));
        text_clear(&item);
        if (!*at)
            break;
    }
    text_free(&item);
    return result;
}

static int add_thread_counts(struct parser *parser)
{
    struct cpu_list online = host_online_cpus();
    int result = 0, cpus = cpu_list_count(&online);
    for (int threads = 1; result == 0 && threads < cpus; threads *= 2)
        result = add_number(parser, threads);
    return result < 0 ? result : add_number(parser, cpus);
}

static int add_machine_values(struct parser *parser)
{
    const struct control_state *machine = &parser->machine;
    const char *name = parser->axis->name;
    if (strcmp(name, "threads") == 0)
        return add_thread_counts(parser);
    if (parser->unit && machine->step_count)
        return add_between(parser, 0, INFINITY);
    if (parser->unit && machine->most > 0 && (machine->least > 0 || !*parser->unit))
        return add_between(parser, machine->least, machine->most);
    if (machine->choices && *machine->choices)
        return add_list(parser, machine->choices, ' ');
    return fail(EINVAL, "the machine has no list of values for %s: give one, as in %s=A,B", name, name);
}

static void find_numbers(struct parser *parser)
{
    struct axis *axis = parser->axis;
    axis->numbers = pool_alloc(parser->pool, axis->values.count * sizeof(double));
    axis->unit = axis->numbers ? parser->unit : NULL;
    for (size_t i = 0; axis->unit && i < axis->values.count; i++)
        if (parse_number(parser, axis->values.items[i], &axis->numbers[i]) < 0)
            axis->unit = NULL;
}

static int check_parameter(const char *name, bool has_values)
{
    static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789";
    if (!*name || name[strspn(name, letters)])
        return fail(EINVAL, "a parameter's name has only letters, digits and _, unlike '%s'", name);
    return has_values ? 0 : fail(EINVAL, "--param needs values, as in --param %s=64,128", name);
}

int axis_parse(struct axis *axis, const char *given, bool is_parameter, struct pool *pool)
{
    const char *equals = strchrnul(given, '=');
    *axis = (struct axis){.name = pool_printf(pool, "%.*s", (int)(equals - given), given),
                          .is_parameter = is_parameter};
    struct parser parser = {.axis = axis, .pool = pool, .unit = ""};
    int result = is_parameter ? check_parameter(axis->name, *equals)
                              : setting_describe(&axis->name, &parser.unit, &parser.machine, pool);
    if (result == 0)
        result = *equals ? add_list(&parser, equals + 1, ',') : add_machine_values(&parser);
    if (result == 0 && !axis->values.count)
        return fail(EINVAL, "%s holds none of the machine's steps: `ergmeter get` lists them", given);
    if (result == 0)
        find_numbers(&parser);
    return result;
}
