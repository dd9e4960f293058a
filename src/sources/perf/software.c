#include "sources/perf/software.h"

#include "sources/perf/place.h"

#include <errno.h>
#include <unistd.h>

struct perf_reader {
    size_t count;
    int fds[];
};

struct perf_reader *perf_software_open(uint64_t config, bool needs_kernel, const struct target *target,
                                       struct pool *pool)
{
    struct perf_places places;
    if (perf_places_find(&places, target, pool) < 0)
        return NULL;
    struct perf_reader *reader = pool_alloc(pool, sizeof(*reader) + places.count * sizeof(int));
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE, .config = config};
    perf_follow_target(&attr, target);
    for (size_t i = 0; reader && i < places.count; i++) {
        int fd = perf_event_open(&attr, places.items[i].pid, places.items[i].cpu, -1);
        if (fd == -EACCES && !needs_kernel) {
            attr.exclude_kernel = attr.exclude_hv = 1;
            fd = perf_event_open(&attr, places.items[i].pid, places.items[i].cpu, -1);
        }
        if (fd >= 0) {
            reader->fds[reader->count++] = fd;
        } else if (fd != -ESRCH) {
            perf_software_close(reader);
            return NULL;
        }
    }
    return reader && reader->count ? reader : NULL;
}

bool perf_software_read(struct perf_reader *reader, uint64_t *count)
{
    *count = 0;
    for (size_t i = 0; i < reader->count; i++) {
        uint64_t part;
        if (read(reader->fds[i], &part, sizeof(part)) != sizeof(part))
            return false;
        *count += part;
    }
    return true;
}

void perf_software_close(struct perf_reader *reader)
{
    while (reader && reader->count)
        close(reader->fds[--reader->count]);
}
