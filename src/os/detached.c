#include "os/detached.h"

#include "os/process.h"
#include "os/sysfs.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACK_SIZE = 256 << 10 };

/* The linker's name for the start of the file that holds this code. */
extern const ElfW(Ehdr) own_header __asm__("__ehdr_start") __attribute__((visibility("hidden")));
/* ThreadSanitizer takes any call of plain clone for a fork. */
extern int bare_clone(int (*run)(void *), void *stack, int flags, void *argument, ...) __asm__("__clone");

struct spawn {
    const char *program;
    const char *arguments[3];
    const char **environment;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int error;
};

struct main_program {
    const char *loader; /* NULL if it is static */
    bool holds_this_code;
};

static int describe_first(struct dl_phdr_info *object, size_t size, void *result)
{
    (void)size;
    struct main_program *program = result;
    program->holds_this_code =
        (const char *)object->dlpi_phdr == (const char *)&own_header + own_header.e_phoff;
    for (size_t i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_INTERP)
            program->loader = (const char *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
    return 1;
}

/* The loader's own name for it may be relative to a folder that the host has left. */
static const char *own_file(struct pool *pool)
{
    struct text maps = {0};
    const char *path = "";
    sys_read_all(&maps, "/proc/self/maps");
    char *rest = maps.data;
    for (char *line; rest && !*path && (line = strsep(&rest, "\n"));) {
        if (strtoull(line, NULL, 16) != (uintptr_t)&own_header || !strchr(line, '/'))
            continue;
        char *replaced = strstr(line, " (deleted)");
        if (replaced)
            *replaced = '\0';
        path = pool_string(pool, strchr(line, '/'));
    }
    text_free(&maps);
    return path;
}

/* Sets `preload` if the program does not bring this code with it. */
static int choose_program(struct spawn *spawn, void (*entry)(void), const char **preload, struct pool *pool)
{
    struct main_program program = {0};
    dl_iterate_phdr(describe_first, &program);
    bool began_as_loader = program.loader && !getauxval(AT_BASE);
    spawn->program = "/proc/self/exe";
    if (program.holds_this_code && !began_as_loader)
        return 0;
    /* The loader would not get the privileges that the host's file gave it. */
    if (getauxval(AT_SECURE))
        return -EPERM;
    const char *file = own_file(pool);
    if (access(file, R_OK) < 0)
        return -errno;
    bool has_entry = (uintptr_t)&own_header + own_header.e_entry == (uintptr_t)entry;
    if (program.loader && (has_entry || program.holds_this_code)) {
        spawn->program = program.loader;
        spawn->arguments[1] = file;
        return 0;
    }
    *preload = file;
    /* Where preloading would fail, the host's main function would run a second time. */
    return !program.loader || began_as_loader || strpbrk(file, " :") ? -ENOEXEC : 0;
}

static const char **environment_with(struct pool *pool, const char *const *added, const char *const *dropped,
                                     const char *preload)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    size_t added_count = 0;
    while (added[added_count])
        added_count++;
    const char **variables = pool_alloc(pool, (count + added_count + 2) * sizeof(*variables));
    if (!variables)
        return NULL;
    const char **next = variables;
    while (*added)
        *next++ = *added++;
    const char *earlier = getenv("LD_PRELOAD");
    if (preload)
        *next++ = pool_printf(pool, "LD_PRELOAD=%s %s", earlier ? earlier : "", preload);
    for (size_t i = 0; i < count; i++) {
        bool is_dropped = preload && starts_with(environ[i], "LD_PRELOAD=");
        for (const char *const *prefix = dropped; *prefix; prefix++)
            is_dropped |= starts_with(environ[i], *prefix);
        if (!is_dropped)
            *next++ = environ[i];
    }
    return variables;
}

static __attribute__((no_sanitize("address", "thread"))) int go_between(void *argument)
{
    struct spawn *spawn = argument;
    pid_t started;
    spawn->error = posix_spawn(&started, spawn->program, &spawn->actions, &spawn->attributes,
                               (char *const *)spawn->arguments, (char *const *)spawn->environment);
    return 0;
}

/* The go-between borrows our memory, and has no exit signal, which hides it from wait() and SIGCHLD. */
static int spawn_orphan(struct spawn *spawn)
{
    char *stack =
        mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED)
        return -errno;
    struct host_state host = host_state_save();
    pid_t child = bare_clone(go_between, stack + STACK_SIZE, CLONE_VM | CLONE_VFORK, spawn);
    if (child < 0)
        spawn->error = errno;
    else
        waitpid(child, NULL, __WALL);
    host_state_restore(host);
    munmap(stack, STACK_SIZE);
    return -spawn->error;
}

int detached_start(const char *name, void (*entry)(void), const char *const *added,
                   const char *const *dropped, int first_fd, int second_fd)
{
    struct pool pool = {0};
    struct spawn spawn = {.arguments = {name}};
    const char *preload = NULL;
    int result = choose_program(&spawn, entry, &preload, &pool);
    spawn.environment = environment_with(&pool, added, dropped, preload);

    posix_spawnattr_init(&spawn.attributes);
    posix_spawnattr_setflags(&spawn.attributes, POSIX_SPAWN_SETSID);
    posix_spawn_file_actions_init(&spawn.actions);
    int error = posix_spawn_file_actions_adddup2(&spawn.actions, first_fd, DETACHED_FIRST_FD);
    error |= posix_spawn_file_actions_adddup2(&spawn.actions, second_fd, DETACHED_SECOND_FD);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        error |= posix_spawn_file_actions_addopen(&spawn.actions, fd, "/dev/null", O_RDWR, 0);
    if (result == 0)
        result = error || pool.failed ? -ENOMEM : spawn_orphan(&spawn);
    posix_spawn_file_actions_destroy(&spawn.actions);
    posix_spawnattr_destroy(&spawn.attributes);
    pool_free(&pool);
    return result;
}

void detached_settle(const char *name)
{
    prctl(PR_SET_NAME, name);
    struct pool pool = {0};
    struct names open_files;
    sys_list(&pool, &open_files, "/proc/self/fd");
    for (size_t i = 0; i < open_files.count; i++) {
        int fd = (int)strtol(open_files.items[i], NULL, 10);
        if (fd > DETACHED_SECOND_FD)
            close(fd);
    }
    pool_free(&pool);
}
