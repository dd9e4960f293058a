/* Settings that work through LD_PRELOAD. The loader goes on without what it cannot load, so all is checked
 * here. */
#include "base/error.h"
#include "base/quantity.h"
#include "control/launch/parts.h"
#include "os/binary.h"
#include "os/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define LOCKER "ergmeter-lock-memory.so"
#ifndef PRELOAD_FOLDER /* from the installed command's */
#define PRELOAD_FOLDER "../lib/ergmeter"
#endif

/* The limit counts all that is mapped, touched or not, and a program with regions maps a board of 64 MiB. */
enum { LEAST_LOCK_LIMIT = 128 << 20, AMPLE_LOCK_LIMIT = 1 << 30 };

static const struct allocator {
    const char *name, *package;
    const char *stems[2];
} allocators[] = {{"jemalloc", "libjemalloc2", {"libjemalloc"}},
                  {"tcmalloc", "libtcmalloc-minimal4", {"libtcmalloc_minimal", "libtcmalloc"}},
                  {"mimalloc", "libmimalloc2.0", {"libmimalloc"}}};

static int find_allocator(const char *given, const char **path, struct pool *pool)
{
    if (strchr(given, '/')) {
        *path = given;
        return 0;
    }
    for (const struct allocator *known = allocators; known < allocators + COUNT_OF(allocators); known++) {
        if (strcmp(given, known->name) != 0)
            continue;
        for (size_t i = 0; !*path && i < COUNT_OF(known->stems) && known->stems[i]; i++)
            *path = binary_find_library(known->stems[i], pool);
        return *path ? 0
                     : fail(ENOENT,
                            "allocator=%s is not installed: install it (%s in Debian), or give its path",
                            given, known->package);
    }
    return fail(EINVAL,
                "allocator takes system, jemalloc, tcmalloc, mimalloc or a path with a slash, not '%s'",
                given);
}

static int check_allocator(const char *path, struct pool *pool)
{
    struct binary library;
    int result = binary_inspect(&library, path, pool);
    if (result < 0)
        return fail(-result, "allocator: cannot read %s: %s", path, strerror(-result));
    if (!library.is_library)
        return fail(EINVAL, "allocator: %s is not a shared library for this machine", path);
    return library.gives_malloc ? 0 : fail(EINVAL, "allocator: %s has no malloc", path);
}

/* One that is missing or unreadable is left for exec to judge. */
static int check_program(const char *program, enum launch_setting setting, struct pool *pool)
{
    const char *path = program ? binary_find_program(program, pool) : NULL;
    struct binary binary;
    if (!path || binary_inspect(&binary, path, pool) < 0)
        return 0;
    const char *cause = !binary.is_native    ? "is neither a program for this machine nor a script with #!"
                        : !binary.has_loader ? "is linked statically"
                        : binary.is_set_id   ? "runs with other rights"
                        : setting == LAUNCH_ALLOCATOR && binary.gives_malloc ? "has a malloc of its own"
                                                                             : NULL;
    return cause ? fail(ENOTSUP, "%s works by preloading a library, and so not on %s, which %s",
                        launch_names[setting], binary.path, cause)
                 : 0;
}

static int add_preload(struct text *preloads, const char *path, enum launch_setting setting)
{
    if (strpbrk(path, " :$"))
        return fail(EINVAL, "%s: LD_PRELOAD cannot hold a space, a colon or a $, so move %s",
                    launch_names[setting], path);
    text_printf(preloads, "%s%s", preloads->length ? ":" : "", path);
    return 0;
}

static int plan_allocator(struct launch_plan *plan, const char *program, struct text *preloads)
{
    const char *given = plan->given[LAUNCH_ALLOCATOR];
    plan->effects[LAUNCH_ALLOCATOR] = given;
    if (!given || strcmp(given, "system") == 0)
        return 0;
    const char *path = NULL;
    int result = find_allocator(given, &path, &plan->pool);
    if (result == 0)
        result = check_allocator(path, &plan->pool);
    if (result == 0)
        result = check_program(program, LAUNCH_ALLOCATOR, &plan->pool);
    if (result < 0)
        return result;
    plan->effects[LAUNCH_ALLOCATOR] = absolute_path(&plan->pool, path);
    return add_preload(preloads, plan->effects[LAUNCH_ALLOCATOR], LAUNCH_ALLOCATOR);
}

static int plan_locking(struct launch_plan *plan, const char *program, struct text *preloads,
                        struct change_list *changes)
{
    const char *given = plan->given[LAUNCH_LOCK_MEMORY];
    bool on = false;
    if (given && switch_parse(given, &on) < 0)
        return fail(EINVAL, "lock-memory takes on or off, not '%s'", given);
    plan->effects[LAUNCH_LOCK_MEMORY] = on ? "on" : given ? "off" : NULL;
    if (!on)
        return 0;
    if (!may_lock_memory(LEAST_LOCK_LIMIT))
        return fail(EPERM,
                    "lock-memory needs a limit on locked memory of at least 128 MiB: raise `ulimit -Hl` "
                    "(memlock in /etc/security/limits.conf), or run with CAP_IPC_LOCK");
    if (!may_lock_memory(AMPLE_LOCK_LIMIT))
        change_list_note(changes,
                         "with lock-memory, allocations fail beyond `ulimit -Hl`, which is under 1 GiB");
    const char *path = binary_find_beside(LOCKER, &plan->pool);
    path = path ? path : binary_find_beside(PRELOAD_FOLDER "/" LOCKER, &plan->pool);
    if (!path)
        return fail(ENOENT, "lock-memory needs " PRELOAD_FOLDER "/" LOCKER
                            ", seen from ergmeter's folder: install ergmeter again");
    plan->setup.raises_lock_limit = true;
    int result = check_program(program, LAUNCH_LOCK_MEMORY, &plan->pool);
    return result < 0 ? result : add_preload(preloads, path, LAUNCH_LOCK_MEMORY);
}

static bool is_replaced(const struct launch_plan *plan, const char *preload)
{
    const char *file = strrchr(preload, '/') ? strrchr(preload, '/') + 1 : preload;
    for (size_t i = 0; plan->given[LAUNCH_ALLOCATOR] && i < COUNT_OF(allocators); i++)
        if (starts_with(file, "lib") && starts_with(file + 3, allocators[i].name))
            return true;
    return plan->given[LAUNCH_LOCK_MEMORY] && strcmp(file, LOCKER) == 0;
}

int launch_plan_preloads(struct launch_plan *plan, const char *program, struct change_list *changes)
{
    if (!plan->given[LAUNCH_ALLOCATOR] && !plan->given[LAUNCH_LOCK_MEMORY])
        return 0;
    struct text preloads = {0};
    int result = plan_allocator(plan, program, &preloads);
    if (result == 0)
        result = plan_locking(plan, program, &preloads, changes);
    const char *inherited = getenv("LD_PRELOAD");
    char *rest = inherited ? pool_copy(&plan->pool, inherited, strlen(inherited) + 1) : NULL;
    for (char *preload; (preload = strsep(&rest, " :"));)
        if (*preload && !is_replaced(plan, preload))
            text_printf(&preloads, "%s%s", preloads.length ? ":" : "", preload);
    if (inherited || preloads.length)
        launch_set_variable(plan, "LD_PRELOAD", text_string(&preloads));
    text_free(&preloads);
    return result;
}
