/*
 * The settings that belong to a command, not to the machine. Add them, plan them, apply the changes with a
 * hold, and start the command with subject_take_plan (cli/subject.h), or with a job (cli/compare/launcher.h)
 * whose `setup` and `variables` are the plan's. Functions return 0, or an error from fail().
 */
#pragma once

#include "control/control.h"
#include "os/setup.h"

enum launch_setting {
    LAUNCH_AFFINITY,
    LAUNCH_NUMA_POLICY,
    LAUNCH_THREADS,
    LAUNCH_ALLOCATOR,
    LAUNCH_LOCK_MEMORY,
    LAUNCH_OOM_SCORE,
    LAUNCH_CPU_LIMIT,
    LAUNCH_MEMORY_LIMIT,
    LAUNCH_PROCESS_LIMIT,
    LAUNCH_SETTINGS
};

extern const char *const launch_names[LAUNCH_SETTINGS];

/* A zeroed struct is empty. */
struct launch_plan {
    struct pool pool;
    const char *given[LAUNCH_SETTINGS]; /* as typed, or NULL */

    /* From launch_plan. */
    const char *effects[LAUNCH_SETTINGS]; /* for people, such as "CPUs 0,2"; NULL where nothing was given */
    struct setup setup;
    const char **variables; /* NAME=VALUE; ends with NULL; may be NULL */
    size_t variable_count;
};

bool launch_is_setting(const char *name);
/* A later value replaces an earlier one. It is checked by launch_plan. */
int launch_add(struct launch_plan *plan, const char *name, const char *value);
/*
 * Checks everything and changes nothing. Call it once, after the machine's settings are in `changes`: it
 * avoids the CPUs that they take offline, and adds the cgroup and its notes. `program` is as for execvp, or
 * NULL.
 */
int launch_plan(struct launch_plan *plan, const char *program, struct change_list *changes);
void launch_free(struct launch_plan *plan);

/* The topology that placing goes by. Where sysfs shows none, each CPU that is allowed counts as a core. */
int launch_topology(struct topology *topology, struct pool *pool);
