/* Makes the steady clock run a thousand times too fast, so that quick commands stand in for slow ones. */
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SPEED = 1000, BILLION = 1000000000 };

int clock_gettime(clockid_t clock, struct timespec *time)
{
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    if (result == 0 && clock == CLOCK_MONOTONIC) {
        int64_t nanoseconds = (int64_t)time->tv_nsec * SPEED;
        time->tv_sec = time->tv_sec * SPEED + nanoseconds / BILLION;
        time->tv_nsec = nanoseconds % BILLION;
    }
    return result;
}
