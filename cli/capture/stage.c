#include "capture/stage.h"

#include "base/error.h"
#include "base/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_OPEN_FOLDERS = 16 };

static int fail_to_write(const char *folder, int error)
{
    return fail(error, "cannot write temporary files in %s: %s; TMPDIR chooses another folder", folder,
                strerror(error));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
    (void)status, (void)type, (void)position;
    remove(path);
    return 0;
}

int stage_open(struct stage *stage)
{
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    if (snprintf(stage->root, sizeof(stage->root), "%s/ergmeter-capture-XXXXXX", folder) >= PATH_MAX)
        return fail_to_write(folder, ENAMETOOLONG);
    if (!mkdtemp(stage->root))
        return fail_to_write(folder, errno);
    stage->fd = open(stage->root, O_PATH | O_CLOEXEC);
    if (stage->fd >= 0)
        return 0;
    int result = fail_to_write(folder, errno);
    rmdir(stage->root);
    return result;
}

void stage_close(struct stage *stage)
{
    close(stage->fd);
    nftw(stage->root, remove_entry, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

int stage_folder(const struct stage *stage, const char *path)
{
    if (mkdirat(stage->fd, path + 1, 0755) == 0 || errno == EEXIST)
        return 0;
    for (const char *end = path; *end;) {
        char folder[PATH_MAX];
        end = strchrnul(end + 1, '/');
        snprintf(folder, sizeof(folder), "%.*s", (int)(end - path - 1), path + 1);
        if (mkdirat(stage->fd, folder, 0755) < 0 && errno != EEXIST)
            return fail_to_write(stage->root, errno);
    }
    return 0;
}

int stage_file(const struct stage *stage, const char *path, const struct text *content)
{
    int fd = openat(stage->fd, path + 1, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0)
        return fail_to_write(stage->root, errno);
    int error = 0;
    for (size_t done = 0; !error && done < content->length;) {
        ssize_t length = write(fd, content->data + done, content->length - done);
        if (length < 0)
            error = errno;
        else
            done += (size_t)length;
    }
    if (close(fd) < 0 && !error)
        error = errno;
    return error ? fail_to_write(stage->root, error) : 0;
}

int stage_link(const struct stage *stage, const char *path, const char *target)
{
    size_t shared = 0;
    for (size_t i = 0; path[i] && path[i] == target[i]; i++)
        if (path[i] == '/')
            shared = i + 1;
    struct text relative = {0};
    for (const char *at = path + shared; *at; at++)
        text_add(&relative, *at == '/' ? "../" : "");
    text_add(&relative, target + shared);
    int result = relative.failed ? fail_no_memory() : 0;
    if (result == 0 && symlinkat(text_string(&relative), stage->fd, path + 1) < 0 && errno != EEXIST)
        result = fail_to_write(stage->root, errno);
    text_free(&relative);
    return result;
}

/* Returns the process, or a negative errno. */
static pid_t start_tar(const struct stage *stage, int archive_fd)
{
    struct pool pool = {0};
    const char *arguments[] = {"tar",       "-czf",      "-",   "--numeric-owner",
                               "--owner=0", "--group=0", "-C",  stage->root,
                               NOTES_FILE,  "proc",      "sys", NULL};
    /* Nothing else, since TAR_OPTIONS and GZIP could change the archive or put names in it. */
    const char *path = getenv("PATH");
    const char *environment[] = {pool_printf(&pool, "PATH=%s", path ? path : "/usr/bin:/bin"), NULL};
    pid_t pid = 0;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = posix_spawn_file_actions_adddup2(&actions, archive_fd, STDOUT_FILENO);
    if (!error)
        error = posix_spawnp(&pid, "tar", &actions, NULL, (char **)arguments, (char **)environment);
    posix_spawn_file_actions_destroy(&actions);
    pool_free(&pool);
    return error ? -error : pid;
}

int stage_pack(const struct stage *stage, int archive_fd, const atomic_int *stop)
{
    pid_t pid = start_tar(stage, archive_fd);
    if (pid < 0)
        return fail(-pid, "cannot run tar: %s; capture needs GNU tar and gzip", strerror(-pid));
    int status;
    pid_t ended;
    do {
        if (*stop)
            kill(pid, SIGKILL);
        ended = waitpid(pid, &status, 0);
    } while (ended < 0 && errno == EINTR);
    if (ended < 0)
        return fail(errno, "cannot wait for tar: %s", strerror(errno));
    return status == 0 ? 0 : fail(EIO, "tar failed: capture needs GNU tar, gzip and room for the archive");
}
