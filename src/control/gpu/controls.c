/* The GPU controls, whichever maker's driver carries them out. */
#include "base/error.h"
#include "base/quantity.h"
#include "control/gpu/knobs.h"
#include "control/gpu/targets.h"

#include <ergmeter.h>
#include <errno.h>
#include <math.h>
#include <string.h>

/* A fixed fan no longer answers to heat, and some makers allow 0%. */
static const double SLOWEST_SAFE_FAN = 30;

/* NULL where the values are words. */
static const char *unit_of(enum gpu_knob knob)
{
    return gpu_knob_is_clock(knob) ? "Hz" : knob == GPU_KNOB_POWER_LIMIT ? "W" : NULL;
}

static double in_unit(enum gpu_knob knob, double value)
{
    return gpu_knob_is_clock(knob) ? value * 1e6 : value / 1e3;
}

static int about_gpu(const struct gpu_target *gpu, int result)
{
    char cause[512];
    snprintf(cause, sizeof(cause), "%s", erg_error());
    return fail(-result, "GPU %d: %s", gpu->number, cause);
}

static int examine(const struct gpu_target *gpu, enum gpu_knob knob, long *now, struct gpu_range *range,
                   struct pool *pool)
{
    *range = (struct gpu_range){0};
    int result = gpu->maker->read(gpu->id, knob, now);
    return result < 0 || knob == GPU_KNOB_PERSISTENCE ? result
                                                      : gpu->maker->range(gpu->id, knob, range, pool);
}

static int add_state(const struct gpu_target *gpu, enum gpu_knob knob, struct control_states *states,
                     struct pool *pool)
{
    long now;
    struct gpu_range range;
    int result = examine(gpu, knob, &now, &range, pool);
    if (result < 0)
        return about_gpu(gpu, result);
    struct control_state state = {.part.kind = PART_GPU, .choices = range.takes_auto ? "auto" : NULL};
    cpu_list_add(&state.part.numbers, gpu->number);
    if (knob == GPU_KNOB_PERSISTENCE)
        state.choices = "on off";
    for (int percent = (int)SLOWEST_SAFE_FAN; knob == GPU_KNOB_FAN && percent <= range.most; percent += 10)
        if (percent >= range.least)
            state.choices = pool_printf(pool, "%s %d%%", state.choices, percent);
    if (now == GPU_AUTO || !unit_of(knob)) {
        char word[KNOB_VALUE_MAX];
        gpu_knob_format(word, knob, now);
        state.word = pool_string(pool, word);
    } else {
        state.number = in_unit(knob, (double)now);
    }
    if (unit_of(knob)) {
        for (size_t i = 0; i < range.step_count; i++)
            range.steps[i] = in_unit(knob, range.steps[i]);
        state.least = in_unit(knob, range.least);
        state.most = in_unit(knob, range.most);
        state.steps = range.steps;
        state.step_count = range.step_count;
    }
    return control_states_add(states, &state, pool);
}

/* Among all GPUs, those that lack a knob are passed over, unless all do. */
static bool may_pass_over(const struct part *part, int result)
{
    return result == -ENOTSUP && cpu_list_count(&part->numbers) == 0;
}

static int get(const struct part *part, enum gpu_knob knob, struct control_states *states, struct pool *pool)
{
    struct gpu_targets gpus;
    int result = gpu_targets_find(&gpus, part, pool);
    if (result < 0)
        return result;
    bool any = false;
    for (size_t i = 0; i < gpus.count; i++) {
        result = add_state(&gpus.items[i], knob, states, pool);
        if (result < 0 && !may_pass_over(part, result))
            return result;
        any |= result == 0;
    }
    return any ? 0 : result;
}

static int parse_fan(const char *text, const struct gpu_range *range, long *value)
{
    double least = fmax(range->least, SLOWEST_SAFE_FAN);
    double fraction = (equals_ignoring_case(text, "min") ? least : range->most) / 100;
    if (!equals_ignoring_case(text, "min") && !equals_ignoring_case(text, "max") &&
        percent_parse(text, &fraction) < 0)
        return fail(EINVAL, "'%s' is neither a percentage, such as 60%%, nor auto", text);
    double percent = round(fraction * 100);
    if (percent < least)
        return fail(ERANGE, "a fan fixed at %s could let it overheat: the least is %.0f%%", text, least);
    if (percent > range->most)
        return fail(ERANGE, "%s is above the fan's most, %.0f%%", text, range->most);
    *value = (long)percent;
    return 0;
}

/* A minimum goes up to the next step and the others down, so that no bound is passed. */
static double to_step(const struct gpu_range *range, double wanted, bool up)
{
    if (range->step > 0)
        return floor(wanted / range->step) * range->step;
    size_t at = 0;
    while (at + 1 < range->step_count && (up ? range->steps[at] < wanted : range->steps[at + 1] <= wanted))
        at++;
    return range->step_count ? range->steps[at] : wanted;
}

struct request {
    enum gpu_knob first, last;
    const char *text;
    struct change_list *changes;
    struct pool pool;
};

static int parse(struct request *request, const struct gpu_target *gpu, const struct gpu_range *range,
                 long *value)
{
    enum gpu_knob knob = request->last;
    *value = GPU_AUTO;
    if (range->takes_auto && equals_ignoring_case(request->text, "auto"))
        return 0;
    if (knob == GPU_KNOB_FAN)
        return parse_fan(request->text, range, value);
    if (knob == GPU_KNOB_PERSISTENCE) {
        bool on = false;
        int result = switch_parse(request->text, &on);
        *value = on;
        return result;
    }
    double number;
    int result = quantity_parse_within(request->text, unit_of(knob), in_unit(knob, range->least),
                                       in_unit(knob, range->most), &number);
    if (result < 0)
        return result;
    double wanted = round(number / in_unit(knob, 1));
    double step = to_step(range, wanted, knob == GPU_KNOB_MIN_FREQUENCY);
    if (step != wanted)
        change_list_note(request->changes, "GPU %d has no step at %s, and gets %s", gpu->number,
                         quantity_text(number, unit_of(knob)).string,
                         quantity_text(in_unit(knob, step), unit_of(knob)).string);
    *value = (long)step;
    return 0;
}

static int add_change(struct request *request, const struct gpu_target *gpu, enum gpu_knob knob, long value)
{
    char address[KNOB_ADDRESS_MAX];
    char text[KNOB_VALUE_MAX];
    gpu_knob_address(address, gpu->maker, gpu->id, knob);
    gpu_knob_format(text, knob, value);
    struct change change = {.label =
                                pool_printf(&request->pool, "%s.gpu.%d", gpu_knob_name(knob), gpu->number),
                            .driver = &knob_driver_gpu,
                            .address = address,
                            .value = text,
                            .unit = unit_of(knob),
                            .scale = unit_of(knob) ? in_unit(knob, 1) : 0};
    return change_list_add(request->changes, &change);
}

static int plan_gpu(struct request *request, const struct gpu_target *gpu)
{
    long value;
    struct gpu_range range;
    int result = examine(gpu, request->last, &value, &range, &request->pool);
    if (result == 0)
        result = parse(request, gpu, &range, &value);
    if (result == 0 && gpu_knob_is_clock(request->last) && gpu->maker->clocks_need_manual_level)
        result = add_change(request, gpu, GPU_KNOB_LEVEL, GPU_LEVEL_MANUAL);
    for (enum gpu_knob knob = request->first; result == 0 && knob <= request->last; knob++)
        result = add_change(request, gpu, knob, value);
    return result < 0 ? about_gpu(gpu, result) : 0;
}

static int plan_all(struct request *request, const struct part *part)
{
    struct gpu_targets gpus;
    int result = gpu_targets_find(&gpus, part, &request->pool);
    if (result < 0)
        return result;
    size_t passed_over = 0;
    for (size_t i = 0; i < gpus.count; i++) {
        result = plan_gpu(request, &gpus.items[i]);
        if (result < 0 && (!may_pass_over(part, result) || ++passed_over == gpus.count))
            return result;
        if (result < 0)
            change_list_note(request->changes, "left as it is: %s", erg_error());
    }
    return 0;
}

/* Gives the knobs from `first` to `last` one value. */
static int plan(const struct part *part, enum gpu_knob first, enum gpu_knob last, const char *value,
                struct change_list *changes)
{
    struct request request = {.first = first, .last = last, .text = value, .changes = changes};
    int result = plan_all(&request, part);
    pool_free(&request.pool);
    return result;
}

/* Once the changes are made; GPU_AUTO if it is not known. */
static long clock_after(const struct change_list *changes, struct gpu_place place, enum gpu_knob knob)
{
    char address[KNOB_ADDRESS_MAX];
    gpu_knob_address(address, place.maker, place.id, knob);
    const char *planned = change_list_value(changes, &knob_driver_gpu, address);
    long value;
    int result = planned ? gpu_knob_parse(planned, knob, &value) : place.maker->read(place.id, knob, &value);
    return result < 0 ? GPU_AUTO : value;
}

static int check_clocks(struct change_list *changes)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < changes->count; i++) {
        const struct change *change = &changes->items[i];
        struct gpu_place place;
        if (change->driver != &knob_driver_gpu || !gpu_knob_locate(change->address, &place) ||
            (place.knob != GPU_KNOB_MIN_FREQUENCY && place.knob != GPU_KNOB_MAX_FREQUENCY))
            continue;
        long least = clock_after(changes, place, GPU_KNOB_MIN_FREQUENCY);
        long most = clock_after(changes, place, GPU_KNOB_MAX_FREQUENCY);
        if (most != GPU_AUTO && least > most)
            result = fail(EINVAL, "%s: the minimum, %ldMHz, would be above the maximum, %ldMHz; set both",
                          change->label, least, most);
    }
    return result;
}

#define GPU_CONTROL(symbol, knob, ...)                                                                 \
    static int get_##symbol(const struct part *part, struct control_states *states, struct pool *pool) \
    {                                                                                                  \
        return get(part, knob, states, pool);                                                          \
    }                                                                                                  \
    static int plan_##symbol(const struct part *part, const char *value, struct change_list *changes)  \
    {                                                                                                  \
        return plan(part, knob, knob, value, changes);                                                 \
    }                                                                                                  \
    const struct control control_gpu_##symbol = {                                                      \
        .parts = 1U << PART_GPU, .get = get_##symbol, .plan = plan_##symbol, __VA_ARGS__}

GPU_CONTROL(power_limit, GPU_KNOB_POWER_LIMIT, .name = "power-limit", .unit = "W",
            .about = "the most power that a GPU may draw");
GPU_CONTROL(min_frequency, GPU_KNOB_MIN_FREQUENCY, .name = "min-frequency", .unit = "Hz",
            .about = "the lowest clock of a GPU's cores");
GPU_CONTROL(max_frequency, GPU_KNOB_MAX_FREQUENCY, .name = "max-frequency", .unit = "Hz",
            .about = "the highest clock of a GPU's cores", .cross_check = check_clocks);
GPU_CONTROL(memory_frequency, GPU_KNOB_MEMORY_FREQUENCY, .name = "memory-frequency", .unit = "Hz",
            .about = "the clock of a GPU's memory");
GPU_CONTROL(fan, GPU_KNOB_FAN, .name = "fan", .about = "the speed of a GPU's fans: a percentage, or auto");
GPU_CONTROL(persistence, GPU_KNOB_PERSISTENCE, .name = "persistence",
            .about = "whether NVIDIA's driver keeps a GPU set up while no program uses it");

static int plan_frequency(const struct part *part, const char *value, struct change_list *changes)
{
    return plan(part, GPU_KNOB_MIN_FREQUENCY, GPU_KNOB_MAX_FREQUENCY, value, changes);
}

const struct control control_gpu_frequency = {
    .name = "frequency",
    .unit = "Hz",
    .about = "both the lowest and the highest clock of a GPU's cores",
    .parts = 1U << PART_GPU,
    .plan = plan_frequency,
};
