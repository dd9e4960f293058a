#include "bench/evict.h"

#include "base/error.h"
#include "core/caches.h"
#include "os/allowance.h"

#include <ergmeter/bench.h>
#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_BYTES = 64, DEEPEST_LEVEL = 4, TIMES_THE_CACHES = 2, UNKNOWN_CACHES_BYTES = 64 << 20 };

struct buffer {
    struct pages pages;
    size_t bytes;
};

/* A caller takes the buffer and puts it back, so there is no lock to wait for or to inherit across fork. */
static _Atomic(struct buffer *) spare;

size_t evict_bytes(int cpu)
{
    /* The levels add up, since an outer one need not hold what an inner one does. */
    size_t total = 0;
    for (int level = 1; level <= DEEPEST_LEVEL; level++) {
        uint64_t bytes;
        struct cpu_list users;
        if (caches_find(cpu, level, &bytes, &users))
            total += bytes ? bytes : UNKNOWN_CACHES_BYTES;
    }
    return TIMES_THE_CACHES * (total ? total : UNKNOWN_CACHES_BYTES);
}

static void release(struct buffer *buffer)
{
    if (buffer)
        pages_unmap(&buffer->pages);
    free(buffer);
}

static int fill(struct buffer *buffer, size_t bytes)
{
    pages_unmap(&buffer->pages);
    buffer->bytes = 0;
    double room = allowed_memory();
    if ((double)bytes > room || bytes > SIZE_MAX / 2)
        return fail(ENOMEM, "evicting the caches needs %zu MiB of memory, and less is free", bytes >> 20);
    int error = -pages_map(&buffer->pages, bytes);
    if (error)
        return fail(error, "cannot map %zu MiB to evict the caches: %s", bytes >> 20, strerror(error));
    buffer->bytes = bytes;
    return 0;
}

/* Reading leaves no dirty lines, whose write-back would be charged to the code that is measured next. */
static __attribute__((no_sanitize("address", "thread"))) void sweep(const volatile char *start, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += LINE_BYTES)
        (void)start[at];
}

int erg_evict_caches(size_t bytes)
{
    bytes = bytes ? bytes : evict_bytes(sched_getcpu());
    struct buffer *buffer = atomic_exchange(&spare, NULL);
    if (!buffer && !(buffer = calloc(1, sizeof(*buffer))))
        return fail_no_memory();
    int result = buffer->bytes < bytes ? fill(buffer, bytes) : 0;
    if (result == 0)
        sweep(buffer->pages.start, bytes);
    release(atomic_exchange(&spare, buffer));
    return result;
}
