/* PAPI's timers. */
#include "layer.h"

#include <ergmeter/bench.h>
#include <pthread.h>
#include <time.h>

static double hertz;

static void measure_hertz(void)
{
    if (erg_core_frequency(&hertz) < 0)
        hertz = 0;
}

void erg_papi_calibrate(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, measure_hertz);
}

/* Whole nanoseconds since boot are more than a double holds. */
static long long nanoseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static long long cycles(clockid_t clock)
{
    erg_papi_calibrate();
    if (hertz <= 0)
        return erg_papi_fail(PAPI_ENOSUPP, "the core's clock rate cannot be measured here");
    return (long long)((double)nanoseconds(clock) * (hertz / 1e9));
}

long long PAPI_get_real_nsec(void)
{
    return nanoseconds(CLOCK_MONOTONIC);
}

long long PAPI_get_real_usec(void)
{
    return PAPI_get_real_nsec() / 1000;
}

long long PAPI_get_real_cyc(void)
{
    return cycles(CLOCK_MONOTONIC);
}

long long PAPI_get_virt_nsec(void)
{
    return nanoseconds(CLOCK_THREAD_CPUTIME_ID);
}

long long PAPI_get_virt_usec(void)
{
    return PAPI_get_virt_nsec() / 1000;
}

long long PAPI_get_virt_cyc(void)
{
    return cycles(CLOCK_THREAD_CPUTIME_ID);
}
