#include "os/cgroup.h"

#include "os/sysfs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { REMOVAL_TRIES = 50, REMOVAL_PAUSE_MS = 10 };

static const char *full_path(char full[PATH_MAX], const char *folder, const char *file)
{
    const char *root = sysroot();
    int length = snprintf(full, PATH_MAX, "%s%s/%s", root ? root : "", folder, file);
    return length < PATH_MAX ? full : "";
}

const char *cgroup_own(struct pool *pool)
{
    struct text groups = {0};
    const char *own = sysroot() ? CGROUP_ROOT : NULL;
    sys_read_all(&groups, "%s/proc/self/cgroup", sysroot() ? sysroot() : "");
    for (char *rest = groups.data, *line; (line = strsep(&rest, "\n"));)
        if (starts_with(line, "0::/"))
            own = pool_printf(pool, CGROUP_ROOT "%s", line[4] ? line + 3 : "");
    text_free(&groups);
    return own;
}

int cgroup_may_write(const char *folder, const char *file)
{
    char full[PATH_MAX];
    return faccessat(AT_FDCWD, full_path(full, folder, file), W_OK, AT_EACCESS) == 0 ? 0 : -errno;
}

int cgroup_write(const char *folder, const char *file, const char *value)
{
    char full[PATH_MAX];
    /* In a sysroot no kernel fills a new folder with files. */
    int flags = O_WRONLY | O_CLOEXEC | O_NOFOLLOW | (sysroot() ? O_CREAT | O_TRUNC : 0);
    int fd = open(full_path(full, folder, file), flags, 0644);
    if (fd < 0)
        return -errno;
    int result = write(fd, value, strlen(value)) < 0 ? -errno : 0;
    close(fd);
    return result;
}

int cgroup_move(const char *folder, pid_t process)
{
    char digits[16];
    snprintf(digits, sizeof(digits), "%d\n", process);
    return cgroup_write(folder, "cgroup.procs", digits);
}

bool cgroup_lists(const char *folder, const char *file, const char *controller)
{
    char words[512];
    sys_read_text(words, sizeof(words), "%s/%s", folder, file);
    for (char *rest = words, *word; (word = strsep(&rest, " "));)
        if (strcmp(word, controller) == 0)
            return true;
    return false;
}

int cgroup_offer(const char *folder, const char *controller, bool on)
{
    char words[512] = "";
    struct text value = {0};
    if (sysroot())
        sys_read_text(words, sizeof(words), "%s/cgroup.subtree_control", folder);
    for (char *rest = words, *word; (word = strsep(&rest, " "));)
        if (*word && strcmp(word, controller) != 0)
            text_printf(&value, "%s%s", value.length ? " " : "", word);
    if (!sysroot())
        text_printf(&value, "%c%s", on ? '+' : '-', controller);
    else if (on)
        text_printf(&value, "%s%s", value.length ? " " : "", controller);
    text_add(&value, value.length ? "\n" : "");
    int result = cgroup_write(folder, "cgroup.subtree_control", text_string(&value));
    text_free(&value);
    return result;
}

int cgroup_make(const char *folder)
{
    char full[PATH_MAX];
    return mkdir(full_path(full, folder, ""), 0755) == 0 || errno == EEXIST ? 0 : -errno;
}

static void move_all(const char *folder, const char *refuge)
{
    struct text members = {0};
    sys_read_all(&members, "%s/cgroup.procs", folder);
    for (char *rest = members.data, *line; (line = strsep(&rest, "\n"));) {
        long process = strtol(line, NULL, 10);
        if (process > 0)
            cgroup_move(refuge, (pid_t)process);
    }
    text_free(&members);
}

/* The command may have made groups of its own below it. */
static int remove_tree(const char *folder, const char *refuge)
{
    char full[PATH_MAX];
    if (rmdir(full_path(full, folder, "")) == 0 || errno == ENOENT)
        return 0;
    if (errno != EBUSY && errno != ENOTEMPTY)
        return -errno;
    move_all(folder, refuge);
    struct pool pool = {0};
    struct names entries = {0};
    sys_list(&pool, &entries, "%s", folder);
    for (size_t i = 0; i < entries.count; i++) {
        struct stat facts;
        if (lstat(full_path(full, folder, entries.items[i]), &facts) == 0 && S_ISDIR(facts.st_mode))
            remove_tree(pool_printf(&pool, "%s/%s", folder, entries.items[i]), refuge);
        else if (sysroot())
            unlink(full);
    }
    pool_free(&pool);
    return rmdir(full_path(full, folder, "")) == 0 ? 0 : -errno;
}

int cgroup_remove(const char *folder, const char *refuge)
{
    int result = remove_tree(folder, refuge);
    /* Its processes may be forking, or on their way out. */
    for (int tries = 1; result == -EBUSY && tries < REMOVAL_TRIES; tries++) {
        poll(NULL, 0, REMOVAL_PAUSE_MS);
        result = remove_tree(folder, refuge);
    }
    return result;
}
