#include "os/perf_ring.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int perf_ring_map(struct perf_ring *ring, int fd, size_t size)
{
    size_t page = (size_t)getpagesize();
    void *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return -errno;
    *ring = (struct perf_ring){.page = memory, .data = (char *)memory + page, .size = size};
    return 0;
}

void perf_ring_unmap(struct perf_ring *ring)
{
    if (ring->page)
        munmap(ring->page, (size_t)getpagesize() + ring->size);
    ring->page = NULL;
}

uint64_t perf_ring_head(const struct perf_ring *ring)
{
    return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

uint64_t perf_ring_word(const struct perf_ring *ring, size_t offset)
{
    uint64_t word;
    memcpy(&word, ring->data + ((ring->tail + offset) & (ring->size - 1)), sizeof(word));
    return word;
}

struct perf_event_header perf_ring_header(const struct perf_ring *ring)
{
    struct perf_event_header header;
    memcpy(&header, ring->data + (ring->tail & (ring->size - 1)), sizeof(header));
    return header;
}

const void *perf_ring_record(const struct perf_ring *ring, void *spare)
{
    size_t start = ring->tail & (ring->size - 1);
    size_t length = perf_ring_header(ring).size;
    size_t before_end = ring->size - start;
    if (length <= before_end)
        return ring->data + start;
    memcpy(spare, ring->data + start, before_end);
    memcpy((char *)spare + before_end, ring->data, length - before_end);
    return spare;
}

void perf_ring_drop(struct perf_ring *ring)
{
    ring->tail += perf_ring_header(ring).size;
    __atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
}
