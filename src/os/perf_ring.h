/* The buffer into which the kernel writes a sampling event's records. */
#pragma once

#include "os/perf_event.h"

#include <stddef.h>
#include <stdint.h>

enum { PERF_RECORD_MOST = 65536 };

struct perf_ring {
    struct perf_event_mmap_page *page; /* NULL if it is not mapped */
    const char *data;
    size_t size;
    uint64_t tail;
};

/* `size` is a power of two, and whole pages. Returns 0 or a negative errno: -EPERM past the limit on locked
 * memory. */
int perf_ring_map(struct perf_ring *ring, int fd, size_t size);
void perf_ring_unmap(struct perf_ring *ring);

/* The position up to which records are whole. */
uint64_t perf_ring_head(const struct perf_ring *ring);
/* The 8 bytes at `offset` in the oldest record. */
uint64_t perf_ring_word(const struct perf_ring *ring, size_t offset);
struct perf_event_header perf_ring_header(const struct perf_ring *ring);
/* The oldest record in one piece: in place, or in `spare`, of PERF_RECORD_MOST bytes, if it wraps. */
const void *perf_ring_record(const struct perf_ring *ring, void *spare);
/* Gives the oldest record's room back to the kernel. */
void perf_ring_drop(struct perf_ring *ring);
