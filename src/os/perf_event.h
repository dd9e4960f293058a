/* The perf_event_open system call. Functions return a negative errno on failure. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

/* Sets attr->size. Returns a descriptor that closes on exec. */
int perf_event_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd);
int perf_event_enable(int fd);
/* Reads exactly `size` bytes. -EBUSY for a pinned event that got no counter. */
int perf_event_read(int fd, void *buffer, size_t size);

/* The event's first page, or NULL. A forked child does not inherit it. */
const volatile struct perf_event_mmap_page *perf_event_map(int fd);
void perf_event_unmap(const volatile struct perf_event_mmap_page *page);
