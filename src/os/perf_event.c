#include "os/perf_event.h"

#include "os/descriptor.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_READS = 100 };

int perf_event_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd)
{
    attr->size = sizeof(*attr);
    long fd = syscall(SYS_perf_event_open, attr, pid, cpu, group_fd, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : descriptor_aside((int)fd);
}

int perf_event_enable(int fd)
{
    return ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) < 0 ? -errno : 0;
}

int perf_event_read(int fd, void *buffer, size_t size)
{
    ssize_t length = read(fd, buffer, size);
    /* The kernel refuses to read a group while a child that is starting or ending holds only part of it. */
    for (int reads = 1; length < 0 && errno == ECHILD && reads < MOST_READS; reads++) {
        sched_yield();
        length = read(fd, buffer, size);
    }
    if (length < 0)
        return -errno;
    return (size_t)length == size ? 0 : length ? -EIO : -EBUSY;
}

const volatile struct perf_event_mmap_page *perf_event_map(int fd)
{
    void *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
    return page == MAP_FAILED ? NULL : page;
}

void perf_event_unmap(const volatile struct perf_event_mmap_page *page)
{
    if (page)
        munmap((void *)page, (size_t)getpagesize());
}
