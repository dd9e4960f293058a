#include "control/launch/cgroup_knobs.h"

#include "base/error.h"
#include "os/cgroup.h"
#include "os/sysfs.h"

#include <errno.h>
#include <math.h>
#include <string.h>

const struct cgroup_limit cgroup_limits[CGROUP_LIMITS] = {[LIMIT_CPU] = {"cpu", "cpu.max"},
                                                          [LIMIT_MEMORY] = {"memory", "memory.max"},
                                                          [LIMIT_PROCESSES] = {"pids", "pids.max"}};

struct place {
    char parent[KNOB_ADDRESS_MAX];
    const char *name; /* within `parent`'s array */
    char folder[KNOB_ADDRESS_MAX], origin[KNOB_ADDRESS_MAX];
};

static int refuse(const char *address)
{
    return fail(EINVAL, "%s is nothing that ergmeter makes in a cgroup", address);
}

static int split(const char *address, struct place *place)
{
    *place = (struct place){.name = ""};
    if (!starts_with(address, CGROUP_ROOT "/") || strstr(address, "/../") ||
        strlen(address) >= KNOB_ADDRESS_MAX)
        return refuse(address);
    snprintf(place->parent, sizeof(place->parent), "%s", address);
    char *slash = strrchr(place->parent, '/');
    *slash = '\0';
    place->name = slash + 1;
    return 0;
}

static int find_group(const char *address, struct place *place)
{
    int result = split(address, place);
    const char *colon = result == 0 ? strchr(place->name, ':') : NULL;
    if (!colon || !starts_with(place->name, CGROUP_PREFIX) || strcmp(colon, ":..") == 0)
        return refuse(address);
    snprintf(place->folder, sizeof(place->folder), "%.*s", (int)(colon - place->parent), address);
    snprintf(place->origin, sizeof(place->origin), "%.*s%s", (int)(place->name - place->parent), address,
             colon + 1);
    return 0;
}

static int find_controller(const char *address, struct place *place)
{
    int result = split(address, place);
    for (size_t i = 0; result == 0 && i < CGROUP_LIMITS; i++)
        if (strcmp(place->name, cgroup_limits[i].controller) == 0)
            return 0;
    return refuse(address);
}

static int fail_in(const char *folder, int result)
{
    if (result == -EROFS)
        return fail(EROFS, "%s is read-only, as in most containers: give the limits to the container instead",
                    folder);
    if (result == -EACCES || result == -EPERM)
        return fail(EACCES,
                    "the cgroup %s is not delegated to this user: start ergmeter with `systemd-run --user "
                    "--scope`, or as root",
                    folder);
    return result < 0 ? fail(-result, "cannot change the cgroup %s: %s", folder, strerror(-result)) : 0;
}

double cgroup_limit_read(const char *folder, int limit)
{
    char line[64];
    char *end;
    sys_read_text(line, sizeof(line), "%s/%s", folder, cgroup_limits[limit].file);
    double number = parse_double(line, &end);
    if (end == line)
        return INFINITY;
    return *end ? number / parse_double(end, NULL) : number;
}

/* Such as "cpu.max=50000 100000,pids.max=8". */
void cgroup_value_format(const double limits[CGROUP_LIMITS], char value[KNOB_VALUE_MAX])
{
    struct text text = {0};
    for (size_t i = 0; i < CGROUP_LIMITS; i++) {
        if (isinf(limits[i]))
            continue;
        text_printf(&text, "%s%s=%.0f", text.length ? "," : "", cgroup_limits[i].file,
                    i == LIMIT_CPU ? limits[i] * CGROUP_PERIOD : limits[i]);
        if (i == LIMIT_CPU)
            text_printf(&text, " %d", CGROUP_PERIOD);
    }
    snprintf(value, KNOB_VALUE_MAX, "%s", text.length ? text_string(&text) : "unlimited");
    text_free(&text);
}

static int read_group(const char *address, char value[KNOB_VALUE_MAX])
{
    struct place place;
    int result = find_group(address, &place);
    if (result < 0)
        return result;
    double limits[CGROUP_LIMITS];
    for (int i = 0; i < CGROUP_LIMITS; i++)
        limits[i] = cgroup_limit_read(place.folder, i);
    cgroup_value_format(limits, value);
    if (!sys_exists("%s", place.folder))
        snprintf(value, KNOB_VALUE_MAX, "absent");
    return 0;
}

static int write_limit(const char *folder, int limit, const char *value)
{
    const char *file = cgroup_limits[limit].file;
    const char *at = strstr(value, file);
    at = at && at[strlen(file)] == '=' ? at + strlen(file) + 1 : NULL;
    if (!at)
        return isinf(cgroup_limit_read(folder, limit)) ? 0 : cgroup_write(folder, file, "max\n");
    char line[KNOB_VALUE_MAX];
    snprintf(line, sizeof(line), "%.*s\n", (int)strcspn(at, ","), at);
    return cgroup_write(folder, file, line);
}

static int write_group(const char *address, const char *value)
{
    struct place place;
    int result = find_group(address, &place);
    if (result < 0)
        return result;
    if (strcmp(value, "absent") == 0) {
        result = cgroup_remove(place.folder, sys_exists("%s", place.origin) ? place.origin : place.parent);
        return result == -EBUSY ? fail(EBUSY, "%s still has processes: end them, then run `ergmeter restore`",
                                       place.folder)
                                : fail_in(place.folder, result);
    }
    result = cgroup_make(place.folder);
    for (int i = 0; result == 0 && i < CGROUP_LIMITS; i++)
        result = write_limit(place.folder, i, value);
    return fail_in(place.folder, result);
}

static int check_group(const char *address)
{
    struct place place;
    int result = find_group(address, &place);
    if (result < 0)
        return result;
    result = cgroup_may_write(place.parent, ".");
    /* To move a process takes this file of the folder above both groups. A sysroot may lack it. */
    if (result == 0 && sys_exists("%s/cgroup.procs", place.parent))
        result = cgroup_may_write(place.parent, "cgroup.procs");
    return fail_in(place.parent, result);
}

const struct knob_driver knob_driver_cgroup = {
    .name = "cgroup", .read = read_group, .write = write_group, .check = check_group};

static int read_controller(const char *address, char value[KNOB_VALUE_MAX])
{
    struct place place;
    int result = find_controller(address, &place);
    if (result == 0)
        snprintf(value, KNOB_VALUE_MAX, "%s",
                 cgroup_lists(place.parent, "cgroup.subtree_control", place.name) ? "on" : "off");
    return result;
}

static int write_controller(const char *address, const char *value)
{
    struct place place;
    int result = find_controller(address, &place);
    return result < 0
               ? result
               : fail_in(place.parent, cgroup_offer(place.parent, place.name, strcmp(value, "on") == 0));
}

static int check_controller(const char *address)
{
    struct place place;
    int result = find_controller(address, &place);
    if (result < 0)
        return result;
    result = cgroup_may_write(place.parent, "cgroup.subtree_control");
    return result == -ENOENT && sysroot() ? 0 : fail_in(place.parent, result);
}

/* On before the group is made, and off after it has gone. */
static enum knob_stage controller_stage(const char *address, const char *now, const char *value)
{
    (void)address, (void)now;
    return strcmp(value, "on") == 0 ? STAGE_MODE : STAGE_ENABLE;
}

const struct knob_driver knob_driver_cgroup_controller = {.name = "cgroup-controller",
                                                          .read = read_controller,
                                                          .write = write_controller,
                                                          .check = check_controller,
                                                          .stage = controller_stage};
