/*
 * Energy counters whose true value is known at every moment, however the machine is loaded. A file that holds
 *
 *     model MICROJOULES AT_NS WATTS WATTS_BEFORE RANGE STEP_NS
 *
 * reads as the count at this moment: it had that count at that monotonic time, and has had that power since.
 * It moves only every STEP_NS, and wraps at RANGE. A file that starts with "fail" gives EIO. One that holds
 * "loads IDLE_WATTS WATTS_FOR_A_CPU" follows the reading process's own CPU time.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { COUNT, AT_NS, WATTS, WATTS_BEFORE, RANGE, STEP_NS, FIELDS };

static long long now_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static long long count_now(char *model)
{
    long long field[FIELDS];
    for (int i = 0; i < FIELDS; i++)
        field[i] = strtoll(model, &model, 10);
    long long now = now_ns(CLOCK_MONOTONIC);
    long long since = now - now % field[STEP_NS] - field[AT_NS];
    long long count = field[COUNT] + since * field[since < 0 ? WATTS_BEFORE : WATTS] / 1000;
    return (count + field[RANGE]) % field[RANGE];
}

static ssize_t read_start(int fd, char *buffer, size_t size)
{
    memset(buffer, 0, size);
    return syscall(SYS_pread64, fd, buffer, size - 1, 0);
}

ssize_t pread(int fd, void *buffer, size_t size, off_t offset)
{
    ssize_t length = syscall(SYS_pread64, fd, buffer, size, offset);
    if (offset == 0 && length >= 4 && memcmp(buffer, "fail", 4) == 0) {
        errno = EIO;
        return -1;
    }
    if (offset == 0 && length > 5 && memcmp(buffer, "loads", 5) == 0) {
        char *watts = (char *)buffer + 5;
        long long idle = strtoll(watts, &watts, 10) * now_ns(CLOCK_MONOTONIC);
        long long busy = strtoll(watts, NULL, 10) * now_ns(CLOCK_PROCESS_CPUTIME_ID);
        return snprintf(buffer, size, "%lld\n", (idle + busy) / 1000);
    }
    if (offset != 0 || length < 5 || memcmp(buffer, "model", 5) != 0)
        return length;
    /* A write may be under way. */
    char model[160];
    char again[sizeof(model)];
    do {
        read_start(fd, model, sizeof(model));
        read_start(fd, again, sizeof(again));
    } while (strcmp(model, again) != 0);
    if (strncmp(model, "model", 5) != 0)
        return pread(fd, buffer, size, offset);
    return snprintf(buffer, size, "%lld\n", count_now(model + 5));
}
