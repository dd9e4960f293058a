/*
 * An msr device whose registers advance at known rates. A file that holds
 *
 *     registers
 *     ADDRESS VALUE AT_NS RATE
 *
 * gives, at that offset, the value that the register had at that monotonic time plus RATE a second since. A
 * negative RATE is an errno. Other addresses give EIO, as the kernel does.
 */
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define HEADER "registers\n"

ssize_t pread(int fd, void *buffer, size_t size, off_t offset)
{
    char model[2048] = "";
    if (size != sizeof(uint64_t) || syscall(SYS_pread64, fd, model, sizeof(model) - 1, 0) < 0 ||
        strncmp(model, HEADER, strlen(HEADER)) != 0)
        return syscall(SYS_pread64, fd, buffer, size, offset);
    errno = EIO;
    for (char *at = model + strlen(HEADER); *at; at += strspn(at, "\n")) {
        long long address = strtoll(at, &at, 10);
        uint64_t value = strtoull(at, &at, 10);
        long long at_ns = strtoll(at, &at, 10);
        long long rate = strtoll(at, &at, 10);
        if (address != offset)
            continue;
        if (rate < 0) {
            errno = (int)-rate;
            break;
        }
        struct timespec time;
        clock_gettime(CLOCK_MONOTONIC, &time);
        value +=
            (uint64_t)((double)(time.tv_sec * 1000000000LL + time.tv_nsec - at_ns) * 1e-9 * (double)rate);
        memcpy(buffer, &value, sizeof(value));
        return sizeof(value);
    }
    return -1;
}
