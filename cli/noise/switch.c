/* The cost of a context switch: two processes on one CPU pass a byte back and forth through pipes. */
#include "analysis/statistics.h"
#include "noise/result.h"
#include "os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_TRIPS = 10000, FEWEST_TRIPS = 20, READ_END = 0, WRITE_END = 1 };

#define PATIENCE_NS 150000000

/* The median time to write a byte and read one. Single trips are timed, so that other tasks spoil few. */
static double time_trips(int out, int in, double *times)
{
    char byte = 0;
    size_t count = 0;
    uint64_t start = clock_ns();
    for (uint64_t last = start; count < FEWEST_TRIPS || (count < MOST_TRIPS && last - start < PATIENCE_NS);) {
        if (write(out, &byte, 1) != 1 || read(in, &byte, 1) != 1)
            return NAN;
        uint64_t now = clock_ns();
        times[count++] = (double)(now - last) * 1e-9;
        last = now;
    }
    sort_values(times, count);
    return sorted_quantile(times, count, 0.5);
}

static void close_end(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* Ends when the parent closes its pipe or dies. */
static _Noreturn void echo(int there[2], int back[2])
{
    close(there[WRITE_END]);
    char byte;
    while (read(there[READ_END], &byte, 1) == 1 && write(back[WRITE_END], &byte, 1) == 1)
        continue;
    _exit(0);
}

/* Returns why it could not be done, or NULL. */
static const char *time_pipes(struct pool *pool, double *alone, double *round_trip)
{
    int there[2] = {-1, -1};
    int back[2] = {-1, -1};
    double *times = pool_alloc(pool, MOST_TRIPS * sizeof(*times));
    pid_t child = -1;
    if (times && pipe2(there, O_CLOEXEC) == 0 && pipe2(back, O_CLOEXEC) == 0) {
        *alone = time_trips(there[WRITE_END], there[READ_END], times);
        child = fork();
    }
    if (child == 0)
        echo(there, back);
    const char *reason =
        child < 0 ? pool_printf(pool, "cannot start a second process: %s", strerror(errno)) : NULL;
    close_end(&back[WRITE_END]);
    if (child > 0)
        *round_trip = time_trips(there[WRITE_END], back[READ_END], times);
    close_end(&there[WRITE_END]);
    if (child > 0)
        waitpid(child, NULL, 0);
    close_end(&there[READ_END]);
    close_end(&back[READ_END]);
    return reason;
}

void noise_measure_switch(struct noise *noise)
{
    double alone = NAN;
    double round_trip = NAN;
    const char *reason = time_pipes(&noise->pool, &alone, &round_trip);
    if (!reason && !(round_trip > 0))
        reason = isnan(round_trip) ? "the second process ended early" : "the clock is too coarse to time it";
    noise_add(noise, "context-switch.round-trip", round_trip, "s", ERG_MEASURED, reason);
    /* A round trip is two switches, two writes and two reads. */
    double cost = round_trip / 2 - alone;
    noise_add(noise, "context-switch.cost", cost, "s", ERG_ESTIMATED,
              reason || cost > 0 ? reason : "it is lost in the cost of the pipes");
}
