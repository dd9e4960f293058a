#include "os/identity.h"

#include "base/error.h"
#include "os/process.h"
#include "os/sysfs.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BOOT_ID "/proc/sys/kernel/random/boot_id"

int boot_name(char name[BOOT_NAME_MAX])
{
    if (sys_read_text(name, BOOT_NAME_MAX, BOOT_ID) > 0)
        return 0;
    int fd = open(BOOT_ID, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        sys_reread_text(fd, name, BOOT_NAME_MAX);
        close(fd);
    }
    return *name ? 0 : fail(ENOENT, "cannot read " BOOT_ID ", which dates a journal: mount /proc");
}

/* 0 if it is unknown. */
static uint64_t start_of(pid_t pid, bool *is_zombie)
{
    enum { THREAD_COUNT = 20, FIELDS_TO_START = 20 };
    char line[1024];
    char state;
    uint64_t fields[STAT_FIELDS];
    sys_read_text(line, sizeof(line), "/proc/%d/stat", pid);
    if (!parse_proc_stat(line, &state, fields))
        return 0;
    *is_zombie = state == 'Z' && fields[THREAD_COUNT] <= 1;
    const char *at = strrchr(line, ')');
    for (int i = 0; at && i < FIELDS_TO_START; i++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

struct process_identity process_identity_own(void)
{
    bool is_zombie;
    return (struct process_identity){getpid(), start_of(getpid(), &is_zombie), process_id_space()};
}

bool process_has_ended(const struct process_identity *process)
{
    if (process->id_space != process_id_space())
        return false;
    bool is_zombie = false;
    uint64_t start = start_of(process->pid, &is_zombie);
    return start ? is_zombie || start != process->start : !process_exists(process->pid);
}

const char *user_name(struct pool *pool, uid_t user)
{
    const char *name = NULL;
    FILE *users = fopen("/etc/passwd", "re");
    struct passwd entry;
    struct passwd *found;
    char strings[1024];
    while (users && !name && fgetpwent_r(users, &entry, strings, sizeof(strings), &found) == 0)
        if (entry.pw_uid == user)
            name = pool_string(pool, entry.pw_name);
    if (users)
        fclose(users);
    return name ? name : pool_printf(pool, "%u", user);
}
