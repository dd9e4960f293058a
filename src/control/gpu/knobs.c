#include "control/gpu/knobs.h"

#include "base/error.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

const char *const gpu_levels[] = {"manual",
                                  "auto",
                                  "low",
                                  "high",
                                  "profile_standard",
                                  "profile_min_sclk",
                                  "profile_min_mclk",
                                  "profile_peak",
                                  "perf_determinism",
                                  NULL};

static const struct {
    const char *name, *suffix;
    const char *const *words;
} knobs[GPU_KNOBS] = {
    [GPU_KNOB_POWER_LIMIT] = {"power-limit", "", NULL},
    [GPU_KNOB_MIN_FREQUENCY] = {"min-frequency", "", NULL},
    [GPU_KNOB_MAX_FREQUENCY] = {"max-frequency", "", NULL},
    [GPU_KNOB_MEMORY_FREQUENCY] = {"memory-frequency", "", NULL},
    [GPU_KNOB_FAN] = {"fan", "%", NULL},
    [GPU_KNOB_PERSISTENCE] = {"persistence", "", (const char *const[]){"off", "on", NULL}},
    [GPU_KNOB_LEVEL] = {"performance-level", "", gpu_levels},
};

const char *gpu_knob_name(enum gpu_knob knob)
{
    return knobs[knob].name;
}

void gpu_knob_address(char address[KNOB_ADDRESS_MAX], const struct gpu_maker *maker, const char *id,
                      enum gpu_knob knob)
{
    snprintf(address, KNOB_ADDRESS_MAX, "%s/%s/%s", maker->name, id, knobs[knob].name);
}

void gpu_knob_format(char text[KNOB_VALUE_MAX], enum gpu_knob knob, long value)
{
    if (value == GPU_AUTO || knobs[knob].words)
        snprintf(text, KNOB_VALUE_MAX, "%s", value == GPU_AUTO ? "auto" : knobs[knob].words[value]);
    else
        snprintf(text, KNOB_VALUE_MAX, "%ld%s", value, knobs[knob].suffix);
}

int gpu_knob_parse(const char *text, enum gpu_knob knob, long *value)
{
    enum { MOST_DIGITS = 9 };
    const char *const *words = knobs[knob].words;
    for (*value = 0; words && words[*value]; ++*value)
        if (strcmp(words[*value], text) == 0)
            return 0;
    size_t digits = strspn(text, "0123456789");
    if (!words && digits > 0 && digits <= MOST_DIGITS && strcmp(text + digits, knobs[knob].suffix) == 0)
        *value = strtol(text, NULL, 10);
    else if (strcmp(text, "auto") == 0 && (gpu_knob_is_clock(knob) || knob == GPU_KNOB_FAN))
        *value = GPU_AUTO;
    else
        return fail(EINVAL, "'%s' is not a GPU's %s", text, knobs[knob].name);
    return 0;
}

/* An id is only ever compared with those of the GPUs that are found, so it can lead nowhere else. */
bool gpu_knob_locate(const char *address, struct gpu_place *place)
{
    static const struct gpu_maker *const makers[] = {&gpu_maker_nvidia, &gpu_maker_amd};
    const char *id = strchr(address, '/');
    if (!id)
        return false;
    snprintf(place->id, sizeof(place->id), "%.*s", (int)strcspn(id + 1, "/"), id + 1);
    for (size_t i = 0; i < COUNT_OF(makers) * GPU_KNOBS; i++) {
        char known[KNOB_ADDRESS_MAX];
        place->maker = makers[i / GPU_KNOBS];
        place->knob = (enum gpu_knob)(i % GPU_KNOBS);
        gpu_knob_address(known, place->maker, place->id, place->knob);
        if (strcmp(known, address) == 0)
            return true;
    }
    return false;
}

static int refuse(const char *address)
{
    return fail(EINVAL, "'%s' is not a GPU's setting", address);
}

static int read_knob(const char *address, char text[KNOB_VALUE_MAX])
{
    struct gpu_place place;
    if (!gpu_knob_locate(address, &place))
        return refuse(address);
    long value;
    int result = place.maker->read(place.id, place.knob, &value);
    if (result == 0)
        gpu_knob_format(text, place.knob, value);
    return result;
}

static int write_knob(const char *address, const char *text)
{
    struct gpu_place place;
    if (!gpu_knob_locate(address, &place))
        return refuse(address);
    long value;
    int result = gpu_knob_parse(text, place.knob, &value);
    return result < 0 ? result : place.maker->write(place.id, place.knob, value);
}

static int check(const char *address)
{
    struct gpu_place place;
    return gpu_knob_locate(address, &place) ? place.maker->check(place.id, place.knob) : refuse(address);
}

static enum knob_stage stage(const char *address, const char *now, const char *text)
{
    struct gpu_place place;
    if (!gpu_knob_locate(address, &place))
        return STAGE_VALUE;
    /* Clocks can be written only while the level is manual, and a driver that does not persist forgets. */
    if (place.knob == GPU_KNOB_LEVEL || place.knob == GPU_KNOB_PERSISTENCE)
        return strcmp(text, "manual") == 0 || strcmp(text, "on") == 0 ? STAGE_MODE : STAGE_ENABLE;
    if (!gpu_knob_is_clock(place.knob) || !now || strcmp(now, "auto") == 0)
        return STAGE_VALUE;
    bool rises = strtol(text, NULL, 10) > strtol(now, NULL, 10);
    bool widens = strcmp(text, "auto") == 0 || rises == (place.knob != GPU_KNOB_MIN_FREQUENCY);
    return widens ? STAGE_WIDEN : STAGE_VALUE;
}

/* A fan's duty has steps of its own. */
static bool took_effect(const char *address, const char *text, const char *now)
{
    enum { FAN_SLACK = 2 };
    (void)address;
    if (strchr(text, '%') && strchr(now, '%'))
        return labs(strtol(text, NULL, 10) - strtol(now, NULL, 10)) <= FAN_SLACK;
    return strcmp(text, now) == 0;
}

const struct knob_driver knob_driver_gpu = {
    .name = "gpu",
    .read = read_knob,
    .write = write_knob,
    .check = check,
    .stage = stage,
    .took_effect = took_effect,
    .settle_time = 0.5,
};
