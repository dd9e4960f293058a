/* A driver that never answers: reads of files named temp1_input hang, or raise STUCK_SENSOR_SIGNAL. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
    char link[64];
    char path[4096] = "";
    snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
    if (readlink(link, path, sizeof(path) - 1) > 0 && strstr(path, "/temp1_input")) {
        const char *number = getenv("STUCK_SENSOR_SIGNAL");
        if (number)
            kill(getpid(), (int)strtol(number, NULL, 10));
        else
            for (;;)
                pause();
    }
    return syscall(SYS_pread64, fd, buf, nbytes, offset);
}
