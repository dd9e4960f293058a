#include "control/preset.h"

#include "base/error.h"
#include "control/setting_name.h"

#include <ergmeter.h>
#include <errno.h>
#include <string.h>

/* SMT stays as it is: turning it off takes CPUs away from whatever is pinned to them. */
static const struct ingredient {
    const char *name;
    const char *values[4]; /* the first that the machine takes */
} quiet[] = {
    {"governor", {"performance"}},           {"turbo", {"off"}},
    {"min-uncore-frequency", {"max"}},       {"deepest-idle-state", {"C1", "C1_ACPI", "C1E", "WFI"}},
    {"transparent-huge-pages", {"madvise"}}, {"swappiness", {"1"}},
};

/* On a list of its own, since a plan that fails may already have added some changes. */
static bool is_possible(const struct control *control, const struct part *part, const char *value)
{
    struct change_list trial = {0};
    bool possible = control->plan(part, value, &trial) == 0 &&
                    (!control->cross_check || control->cross_check(&trial) == 0);
    change_list_free(&trial);
    return possible;
}

/* Returns 1 if it was taken, 0 if it was skipped, or an error. */
static int plan_ingredient(const struct ingredient *ingredient, struct change_list *changes)
{
    static const struct part all = {.kind = PART_ALL};
    const struct control *control = control_find(ingredient->name, PART_ALL);
    const char *reason = "this build lacks the control";
    for (size_t i = 0; control && i < COUNT_OF(ingredient->values) && ingredient->values[i]; i++) {
        if (is_possible(control, &all, ingredient->values[i])) {
            int error = control_plan(control, &all, ingredient->values[i], changes);
            return error ? error : 1;
        }
        reason = i ? reason : pool_string(&changes->pool, erg_error());
    }
    change_list_note(changes, "preset=quiet skips %s=%s: %s", ingredient->name, ingredient->values[0],
                     reason);
    return 0;
}

int preset_plan(const char *name, struct change_list *changes)
{
    if (!equals_ignoring_case(name, "quiet"))
        return fail(EINVAL, "there is no such preset: the only one is 'quiet'");
    bool any = false;
    for (size_t i = 0; i < COUNT_OF(quiet); i++) {
        int taken = plan_ingredient(&quiet[i], changes);
        if (taken < 0)
            return taken;
        any |= taken;
    }
    return any ? 0 : fail(ENODEV, "this machine has none of its controls: `ergmeter get` says why");
}
