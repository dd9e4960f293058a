/* The perf_event_open system call. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

/* Sets attr->size. Returns a descriptor that closes on exec, or a negative errno. */
int perf_event_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd);

/* The event's first page, or NULL. A forked child does not inherit it. */
const volatile struct perf_event_mmap_page *perf_event_map(int fd);
void perf_event_unmap(const volatile struct perf_event_mmap_page *page);
