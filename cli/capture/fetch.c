#include "capture/fetch.h"

#include "os/clock.h"
#include "os/sysfs.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct errand {
    int fd, result;
    struct text content;
};

static void *run_errand(void *argument)
{
    struct errand *errand = argument;
    errand->result = sys_reread_all(errand->fd, &errand->content);
    return errand;
}

/* sysfs ignores O_NONBLOCK, so only a thread can be left behind. On -ETIME that thread keeps `fd`. */
static int read_with_patience(int fd, struct text *content)
{
    struct errand *errand = calloc(1, sizeof(*errand));
    if (!errand)
        return -ENOMEM;
    errand->fd = fd;
    pthread_t thread;
    int result = -pthread_create(&thread, NULL, run_errand, errand);
    if (result == 0) {
        struct timespec deadline = clock_timespec(clock_calendar() + FETCH_PATIENCE_SECONDS);
        if (pthread_timedjoin_np(thread, NULL, &deadline) != 0) {
            pthread_detach(thread);
            return -ETIME;
        }
        /* To the caller, ETIME means that `fd` is still in use. */
        result = errand->result == -ETIME ? -ETIMEDOUT : errand->result;
        text_free(content);
        *content = errand->content;
    }
    free(errand);
    return result;
}

/* Looks before it opens, since opening a device or a pipe can have effects. */
static int open_plain(const char *path)
{
    struct stat status;
    int fd = sys_open(O_PATH | O_NOFOLLOW, "%s", path);
    if (fd < 0)
        return fd;
    bool plain = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    close(fd);
    return plain ? sys_open(O_RDONLY | O_NONBLOCK, "%s", path) : -EBADFD;
}

int fetch_file(struct text *content, const char *path)
{
    int fd = open_plain(path);
    if (fd < 0)
        return fd;
    /* Nearly all files are these, and no device stands behind them. */
    bool answers = starts_with(path, "/sys/devices/system/") || starts_with(path, "/proc/");
    int result = answers ? sys_reread_all(fd, content) : read_with_patience(fd, content);
    if (answers || result != -ETIME)
        close(fd);
    return result;
}
