/*
 * Kills a process, or fails a call, at a chosen step. A step is any change of a file in the sysroot. Load it
 * before simulated_kernel. ERGMETER_TEST_FAULT is for the process itself and ERGMETER_TEST_GUARDIAN_FAULT for
 * its guardian: "kill N" (before the step, or halfway through a journal's), "fail N", or "break N", which
 * also fails all later steps on that file. ERGMETER_TEST_STEPS names a log of steps and of guardians' process
 * ids.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

enum fate { PASS, FAIL, KILL };

static bool is_guardian(void)
{
    return getenv("ERGMETER_GUARDIAN");
}

static void log_line(const char *kind, const char *what)
{
    const char *log = getenv("ERGMETER_TEST_STEPS");
    int fd = log ? open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666) : -1;
    if (fd < 0)
        return;
    dprintf(fd, "%s %s\n", kind, what);
    close(fd);
}

__attribute__((constructor)) static void announce(void)
{
    char pid[16];
    snprintf(pid, sizeof(pid), "%d", getpid());
    if (is_guardian())
        log_line("guardian", pid);
}

static enum fate fate_of(int fd, bool only_journals)
{
    static long steps;
    static char broken[PATH_MAX];
    char link[32];
    char path[PATH_MAX] = "";
    snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
    const char *root = getenv("ERGMETER_SYSROOT");
    if (!root || readlink(link, path, sizeof(path) - 1) < 0 || strncmp(path, root, strlen(root)) != 0 ||
        (only_journals && !strstr(path, "/run/ergmeter")))
        return PASS;
    if (!is_guardian())
        log_line("step", path + strlen(root) + 1);
    const char *fault = getenv(is_guardian() ? "ERGMETER_TEST_GUARDIAN_FAULT" : "ERGMETER_TEST_FAULT");
    if (!fault || !strchr(fault, ' ') || strtol(strchr(fault, ' '), NULL, 10) != steps++)
        return strcmp(path, broken) == 0 ? FAIL : PASS;
    if (fault[0] == 'b')
        memcpy(broken, path, sizeof(broken));
    return fault[0] == 'k' ? KILL : FAIL;
}

static bool is_stopped(enum fate fate)
{
    if (fate == KILL)
        raise(SIGKILL);
    if (fate == FAIL)
        errno = EIO;
    return fate == FAIL;
}

ssize_t write(int fd, const void *bytes, size_t size)
{
    return is_stopped(fate_of(fd, false)) ? -1 : NEXT(write)(fd, bytes, size);
}

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
    enum fate fate = fate_of(fd, true);
    ssize_t written = NEXT(pwrite)(fd, bytes, fate == PASS ? size : size / 2, offset);
    return is_stopped(fate) ? -1 : written;
}

int ftruncate(int fd, off_t length)
{
    return is_stopped(fate_of(fd, true)) ? -1 : NEXT(ftruncate)(fd, length);
}

int unlinkat(int folder, const char *name, int flags)
{
    return is_stopped(fate_of(folder, true)) ? -1 : NEXT(unlinkat)(folder, name, flags);
}
