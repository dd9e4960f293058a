#include "os/perf_event.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int perf_event_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd)
{
    attr->size = sizeof(*attr);
    long fd = syscall(SYS_perf_event_open, attr, pid, cpu, group_fd, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : (int)fd;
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
