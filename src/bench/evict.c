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
    int cpu; /* the last one whose caches were looked up */
    size_t bytes_for_cpu;
};

/* A caller takes the buffer and puts it back, so there is no lock to wait for or to inherit across fork. */
static _Atomic(struct buffer *) spare;

static size_t evict_bytes(int cpu)
{
    /* The levels add up, since an outer one need not hold what an inner one does. */
    size_t total = 0;
    bool known = false;
    for (int level = 1; level <= DEEPEST_LEVEL; level++) {
        uint64_t bytes;
        struct cpu_list users;
        if (caches_find(cpu, level, &bytes, &users)) {
            total += bytes;
            known = bytes > 0; /* the outermost decides */
        }
    }
    return TIMES_THE_CACHES * (known ? total : total + UNKNOWN_CACHES_BYTES);
}

static size_t bytes_for_this_cpu(struct buffer *buffer)
{
    int cpu = sched_getcpu();
    if (!buffer->bytes_for_cpu || buffer->cpu != cpu)
        buffer->bytes_for_cpu = evict_bytes(buffer->cpu = cpu);
    return buffer->bytes_for_cpu;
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

/*
 * An outer cache protects lines that were used again from a stream that passes only once. So each line is
 * read a second time, when it has left the inner caches but not yet the outer one. Reading leaves no dirty
 * lines, whose write-back would be charged to the code that is measured next.
 */
static __attribute__((no_sanitize("address", "thread"))) void sweep(const volatile char *start, size_t bytes)
{
    size_t lag = bytes / 16;
    for (size_t at = 0; at < bytes; at += LINE_BYTES) {
        (void)start[at];
        if (at >= lag)
            (void)start[at - lag];
    }
}

int erg_evict_caches(size_t bytes)
{
    struct buffer *buffer = atomic_exchange(&spare, NULL);
    if (!buffer && !(buffer = calloc(1, sizeof(*buffer))))
        return fail_no_memory();
    bytes = bytes ? bytes : bytes_for_this_cpu(buffer);
    int result = buffer->bytes < bytes ? fill(buffer, bytes) : 0;
    if (result == 0)
        sweep(buffer->pages.start, bytes);
    release(atomic_exchange(&spare, buffer));
    return result;
}
