/*
 * A group with processes cannot give controllers to its children, unless it is the root. So the command's
 * group lies beside ergmeter's own, and takes that one's limits with it.
 */
#include "base/error.h"
#include "base/quantity.h"
#include "control/launch/cgroup_knobs.h"
#include "control/launch/parts.h"
#include "os/cgroup.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

/* Ends the name of a group whose maker switched controllers on, and so will switch them off again. */
#define BORROWS "-borrowing"

enum { MOST_PROCESSES = 4 << 20 };

static const double LEAST_CPU = 1000.0 / CGROUP_PERIOD;
static const double LEAST_MEMORY = 1 << 20;
static const double MOST_MEMORY = 0x1p53;

static int parse_cpu_limit(const char *given, double *cpus)
{
    char *end;
    *cpus = parse_double(given, &end);
    if ((*end && percent_parse(given, cpus) < 0) || !(*cpus >= LEAST_CPU && *cpus <= MAX_CPUS))
        return fail(EINVAL, "cpu-limit takes from 0.01 to %d CPUs, such as 1.5 or 150%%, not '%s'", MAX_CPUS,
                    given);
    return 0;
}

static int parse_memory_limit(const char *given, double *bytes)
{
    if (quantity_parse(given, "B", bytes) < 0 || !(*bytes >= LEAST_MEMORY && *bytes <= MOST_MEMORY))
        return fail(EINVAL, "memory-limit takes a size from 1MiB to 8192TiB, such as 2GiB, not '%s'", given);
    *bytes -= fmod(*bytes, (double)sysconf(_SC_PAGESIZE));
    return 0;
}

static int parse_limit(struct launch_plan *plan, int limit, double *number)
{
    enum launch_setting setting = LAUNCH_CPU_LIMIT + limit;
    const char *given = plan->given[setting];
    *number = INFINITY;
    plan->effects[setting] = given;
    if (!given || equals_ignoring_case(given, "max"))
        return 0;
    return limit == LIMIT_CPU      ? parse_cpu_limit(given, number)
           : limit == LIMIT_MEMORY ? parse_memory_limit(given, number)
                                   : launch_whole_number(plan, setting, 1, MOST_PROCESSES, number);
}

struct home {
    const char *own, *parent, *origin;
};

static int find_home(struct home *home, struct pool *pool)
{
    home->own = cgroup_own(pool);
    if (!home->own || !sys_exists(CGROUP_ROOT "/cgroup.controllers"))
        return fail(ENOTSUP, "limits need cgroup v2 at " CGROUP_ROOT
                             ": boot with systemd.unified_cgroup_hierarchy=1, or mount cgroup2 there");
    if (strstr(home->own, "/..") || !sys_exists("%s", home->own))
        return fail(ENOTSUP, "ergmeter's own cgroup is not under " CGROUP_ROOT ": mount cgroup2 there anew");
    bool is_top = strcmp(home->own, CGROUP_ROOT) == 0;
    /* Only the true root lacks this file. */
    if (is_top && sys_exists(CGROUP_ROOT "/cgroup.type"))
        return fail(ENOTSUP,
                    "ergmeter is in the top cgroup of a container, which cannot hold both processes and "
                    "limited groups: give the limits to the container, or move its processes into a "
                    "group below");
    const char *slash = strrchr(home->own, '/');
    home->parent = is_top ? home->own : pool_printf(pool, "%.*s", (int)(slash - home->own), home->own);
    home->origin = is_top ? "." : slash + 1;
    return 0;
}

static bool has_borrower(const char *parent, struct pool *pool)
{
    struct names groups = {0};
    sys_list(pool, &groups, "%s", parent);
    for (size_t i = 0; i < groups.count; i++)
        if (starts_with(groups.items[i], CGROUP_PREFIX) && strstr(groups.items[i], BORROWS))
            return true;
    return false;
}

/* Returns whether it added a change. Beside a borrower it always does, so that the two cannot both hold it.
 */
static int plan_controller(struct launch_plan *plan, const char *parent, int limit,
                           struct change_list *changes)
{
    const char *controller = cgroup_limits[limit].controller;
    const char *name = launch_names[LAUNCH_CPU_LIMIT + limit];
    if (cgroup_lists(parent, "cgroup.subtree_control", controller) && !has_borrower(parent, &plan->pool))
        return 0;
    if (!cgroup_lists(parent, "cgroup.controllers", controller))
        return fail(ENOTSUP, "%s needs the %s controller, which %s lacks: %s", name, controller, parent,
                    strcmp(parent, CGROUP_ROOT) == 0
                        ? "boot without cgroup v1 and without cgroup_disable"
                        : "have it delegated, as with Delegate=cpu memory pids in systemd's user@.service");
    struct change change = {.label = pool_printf(&plan->pool, "cgroup's %s controller", controller),
                            .driver = &knob_driver_cgroup_controller,
                            .address = pool_printf(&plan->pool, "%s/%s", parent, controller),
                            .value = "on"};
    int result = change_list_add(changes, &change);
    return result < 0 ? result : 1;
}

static int plan_group(struct launch_plan *plan, double limits[CGROUP_LIMITS], struct change_list *changes)
{
    struct home home = {"", "", ""};
    bool borrows = false;
    int result = find_home(&home, &plan->pool);
    for (int i = 0; result >= 0 && i < CGROUP_LIMITS; i++) {
        double own = cgroup_limit_read(home.own, i);
        const char *name = launch_names[LAUNCH_CPU_LIMIT + i];
        if (isfinite(limits[i]) && limits[i] > own)
            return fail(EINVAL, "%s=%s is more than ergmeter's own cgroup allows: see %s/%s", name,
                        plan->given[LAUNCH_CPU_LIMIT + i], home.own, cgroup_limits[i].file);
        result = isfinite(limits[i]) ? plan_controller(plan, home.parent, i, changes) : 0;
        borrows |= result > 0;
        limits[i] = fmin(limits[i], own);
    }
    if (result < 0)
        return result;
    const char *folder =
        pool_printf(&plan->pool, "%s/" CGROUP_PREFIX "%d%s", home.parent, getpid(), borrows ? BORROWS : "");
    char value[KNOB_VALUE_MAX];
    cgroup_value_format(limits, value);
    struct change change = {.label = "cgroup",
                            .driver = &knob_driver_cgroup,
                            .address = pool_printf(&plan->pool, "%s:%s", folder, home.origin),
                            .value = value};
    if (strlen(change.address) >= KNOB_ADDRESS_MAX)
        return fail(ENAMETOOLONG, "the path of ergmeter's cgroup is too long: the limit is about 470 bytes");
    snprintf(plan->setup.cgroup, sizeof(plan->setup.cgroup), "%s", folder);
    result = knob_driver_cgroup.check(change.address);
    return result < 0 ? result : change_list_add(changes, &change);
}

int launch_plan_limits(struct launch_plan *plan, struct change_list *changes)
{
    double limits[CGROUP_LIMITS];
    bool limited = false;
    for (int i = 0; i < CGROUP_LIMITS; i++) {
        int result = parse_limit(plan, i, &limits[i]);
        if (result < 0)
            return result;
        limited |= isfinite(limits[i]);
    }
    return limited ? plan_group(plan, limits, changes) : 0;
}
