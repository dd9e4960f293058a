#include "os/switch_watch.h"

#include "os/clock.h"

#include <stdatomic.h>
#include <unistd.h>

/* No document promises this behaviour, so it is tried once in each process. */
static bool notices_a_sleep(const struct switch_watch *watch)
{
    enum { UNTRIED, WORKS, FAILS };
    static atomic_int verdict;
    if (verdict == UNTRIED) {
        uint32_t before = switch_watch_mark(watch);
        clock_sleep(20e-6);
        verdict = switch_watch_mark(watch) != before ? WORKS : FAILS;
    }
    return verdict == WORKS;
}

bool switch_watch_open(struct switch_watch *watch)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .exclude_kernel = 1, .exclude_hv = 1};
    int fd = perf_event_open(&attr, 0, -1, -1);
    if (fd < 0)
        return false;
    /* The mapping keeps the event alive. */
    watch->page = perf_event_map(fd);
    close(fd);
    if (watch->page && !notices_a_sleep(watch))
        switch_watch_close(watch);
    return watch->page != NULL;
}

void switch_watch_close(struct switch_watch *watch)
{
    perf_event_unmap(watch->page);
    watch->page = NULL;
}
