#include "sweep/setting.h"

#include "base/error.h"
#include "control/launch/launch.h"
#include "control/setting_name.h"

#include <ergmeter.h>
#include <math.h>
#include <string.h>

static const char *unit_for_command(const char *name)
{
    static const enum launch_setting counts[] = {LAUNCH_THREADS, LAUNCH_OOM_SCORE, LAUNCH_PROCESS_LIMIT};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (strcmp(name, launch_names[counts[i]]) == 0)
            return "";
    return strcmp(name, launch_names[LAUNCH_MEMORY_LIMIT]) == 0 ? "B" : NULL;
}

int setting_describe(const char **key, const char **unit, struct control_state *offer, struct pool *pool)
{
    struct setting_name name;
    int result = setting_name_parse(&name, *key);
    if (result < 0)
        return result;
    *key = setting_name_string(&name, pool);
    *unit = name.control ? name.control->unit : unit_for_command(*key);
    struct control_states states = {0};
    if (!name.control || !name.control->get)
        return 0;
    result = name.control->get(&name.part, &states, pool);
    if (result < 0)
        return fail(-result, "%s: %s", *key, pool_string(pool, erg_error()));
    if (states.count)
        *offer = states.items[0];
    for (size_t i = 1; i < states.count; i++) {
        offer->least = fmax(offer->least, states.items[i].least);
        offer->most = fmin(offer->most, states.items[i].most);
    }
    return 0;
}

int setting_check_all(const struct settings *settings, const char *program, struct change_list *knobs)
{
    struct change_list changes = {0};
    struct launch_plan launch = {0};
    int result = settings_plan(settings, NULL, &changes);
    for (size_t i = 0; result == 0 && i < changes.count; i++)
        result = change_list_add(knobs, &changes.items[i]);
    for (size_t i = 0; result == 0 && i < settings->count; i++)
        if (setting_is_for_command(&settings->items[i]))
            result = launch_add(&launch, settings->items[i].name, settings->items[i].value);
    if (result == 0)
        result = launch_plan(&launch, program, &changes);
    launch_free(&launch);
    change_list_free(&changes);
    return result;
}
