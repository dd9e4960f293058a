/*
 * Makes the instruction counter a dummy event that counts one a nanosecond. If SIMULATED_CAP names a
 * scaling_max_freq, it counts one a cycle at that frequency instead, as for a compute-bound command.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { MOST_COUNTERS = 16, ARGUMENTS = 6 };
enum { MEMBERS, ENABLED, RUNNING, COUNT, WORDS };

static struct counter {
    _Atomic uint64_t id;
    uint64_t read_ns, count;
} counters[MOST_COUNTERS];
static _Atomic unsigned opened;

static long real_syscall(long number, const long a[ARGUMENTS])
{
    union {
        void *symbol;
        long (*call)(long, ...);
    } real = {dlsym(RTLD_NEXT, "syscall")};
    return real.call(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

static uint64_t id_of(int fd)
{
    uint64_t id = 0;
    ioctl(fd, PERF_EVENT_IOC_ID, &id);
    return id;
}

long syscall(long number, ...)
{
    union {
        long numbers[ARGUMENTS];
        const struct perf_event_attr *attr;
    } given;
    va_list list;
    va_start(list, number);
    for (int i = 0; i < ARGUMENTS; i++)
        given.numbers[i] = va_arg(list, long);
    va_end(list);
    if (number != SYS_perf_event_open || given.attr->type != PERF_TYPE_HARDWARE ||
        given.attr->config != PERF_COUNT_HW_INSTRUCTIONS)
        return real_syscall(number, given.numbers);
    struct perf_event_attr dummy = *given.attr;
    dummy.type = PERF_TYPE_SOFTWARE;
    dummy.config = PERF_COUNT_SW_DUMMY;
    given.attr = &dummy;
    long fd = real_syscall(number, given.numbers);
    if (fd >= 0)
        counters[opened++ % MOST_COUNTERS].id = id_of((int)fd);
    return fd;
}

static double per_nanosecond(void)
{
    const char *path = getenv("SIMULATED_CAP");
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return 1;
    char khz[32] = "";
    ssize_t length = pread(fd, khz, sizeof(khz) - 1, 0);
    close(fd);
    return length > 0 ? strtod(khz, NULL) / 1e6 : 1;
}

ssize_t read(int fd, void *buffer, size_t size)
{
    ssize_t length = real_syscall(SYS_read, (long[ARGUMENTS]){fd, (long)buffer, (long)size});
    uint64_t id = length == WORDS * sizeof(uint64_t) ? id_of(fd) : 0;
    for (struct counter *counter = counters; id && counter < counters + MOST_COUNTERS; counter++) {
        if (counter->id != id)
            continue;
        struct timespec time;
        clock_gettime(CLOCK_MONOTONIC, &time);
        uint64_t now = (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
        if (counter->read_ns)
            counter->count += (uint64_t)((double)(now - counter->read_ns) * per_nanosecond());
        counter->read_ns = now;
        ((uint64_t *)buffer)[COUNT] = counter->count;
    }
    return length;
}
