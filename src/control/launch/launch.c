#include "control/launch/parts.h"

#include "base/error.h"
#include "base/quantity.h"

#include <errno.h>
#include <string.h>

const char *const launch_names[LAUNCH_SETTINGS] = {[LAUNCH_AFFINITY] = "affinity",
                                                   [LAUNCH_NUMA_POLICY] = "numa-policy",
                                                   [LAUNCH_THREADS] = "threads",
                                                   [LAUNCH_ALLOCATOR] = "allocator",
                                                   [LAUNCH_LOCK_MEMORY] = "lock-memory",
                                                   [LAUNCH_OOM_SCORE] = "oom-score",
                                                   [LAUNCH_CPU_LIMIT] = "cpu-limit",
                                                   [LAUNCH_MEMORY_LIMIT] = "memory-limit",
                                                   [LAUNCH_PROCESS_LIMIT] = "process-limit"};

static size_t index_of(const char *name)
{
    size_t index = 0;
    while (index < LAUNCH_SETTINGS && strcmp(launch_names[index], name) != 0)
        index++;
    return index;
}

bool launch_is_setting(const char *name)
{
    return index_of(name) < LAUNCH_SETTINGS;
}

int launch_add(struct launch_plan *plan, const char *name, const char *value)
{
    if (!launch_is_setting(name))
        return fail(EINVAL, "%s is not a setting of a command", name);
    plan->given[index_of(name)] = pool_string(&plan->pool, value);
    return plan->pool.failed ? fail_no_memory() : 0;
}

void launch_set_variable(struct launch_plan *plan, const char *name, const char *value)
{
    const char **variables = pool_alloc(&plan->pool, (plan->variable_count + 2) * sizeof(*variables));
    if (!variables)
        return;
    for (size_t i = 0; i < plan->variable_count; i++)
        variables[i] = plan->variables[i];
    variables[plan->variable_count++] = pool_printf(&plan->pool, "%s=%s", name, value);
    plan->variables = variables;
}

int launch_whole_number(const struct launch_plan *plan, enum launch_setting setting, double least,
                        double most, double *number)
{
    const char *given = plan->given[setting];
    if (quantity_parse_within(given, "", least, most, number) < 0)
        return fail(EINVAL, "%s takes a whole number from %.0f to %.0f, not '%s'", launch_names[setting],
                    least, most, given);
    return 0;
}

static int plan_oom_score(struct launch_plan *plan)
{
    double score = 0;
    if (!plan->given[LAUNCH_OOM_SCORE])
        return 0;
    int result = launch_whole_number(plan, LAUNCH_OOM_SCORE, -1000, 1000, &score);
    if (result < 0)
        return result;
    plan->setup.sets_oom_score = true;
    plan->setup.oom_score = (int)score;
    plan->effects[LAUNCH_OOM_SCORE] = pool_printf(&plan->pool, "%d", plan->setup.oom_score);
    const char *failed;
    result = setup_try(&(struct setup){.sets_oom_score = true, .oom_score = (int)score}, &failed);
    if (result == -EACCES)
        return fail(EACCES,
                    "oom-score=%d is lower than this process may go: choose a higher one, or run with "
                    "CAP_SYS_RESOURCE, as root usually has",
                    plan->setup.oom_score);
    return result < 0 ? fail(-result, "oom-score: cannot %s: %s", failed, strerror(-result)) : 0;
}

int launch_plan(struct launch_plan *plan, const char *program, struct change_list *changes)
{
    int result = launch_plan_placement(plan, changes);
    if (result == 0)
        result = launch_plan_preloads(plan, program, changes);
    if (result == 0)
        result = plan_oom_score(plan);
    if (result == 0)
        result = launch_plan_limits(plan, changes);
    return result == 0 && plan->pool.failed ? fail_no_memory() : result;
}

void launch_free(struct launch_plan *plan)
{
    pool_free(&plan->pool);
    *plan = (struct launch_plan){0};
}
