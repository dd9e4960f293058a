/*
 * Tells, without a system call, whether the calling thread has been switched out. The kernel bumps the lock
 * word of a mapped perf event each time it schedules the thread in.
 */
#pragma once

#include "os/perf_event.h"

#include <stdbool.h>
#include <stdint.h>

struct switch_watch {
    const volatile struct perf_event_mmap_page *page;
};

/* False where the kernel forbids it or does not behave so. */
bool switch_watch_open(struct switch_watch *watch);
void switch_watch_close(struct switch_watch *watch);

/* Changes with every switch. */
static inline uint32_t switch_watch_mark(const struct switch_watch *watch)
{
    return watch->page->lock;
}
