/* What is measured once for the process: the core's rate, and what interrupts take. */
#include "layer.h"

#include <ergmeter/bench.h>
#include <math.h>
#include <pthread.h>
#include <sys/resource.h>

enum { RATE_READINGS = 20, TICKS_WATCHED = 5, MOST_STANDSTILLS = 1000000 };
static const double NANOSECOND_HERTZ = 1e9;
static const double TICK = 0.01;
/* A longer gap is another task's turn, which comes and goes with the load. */
static const double SHORTEST_INTERRUPT = 1e-6, LONGEST_INTERRUPT = 1e-4;

static double hertz;
static double interrupts_in_tick;

/* The fastest reading: a core that was idle takes a while to speed up, and K-best keeps the fastest too. */
static void measure_rate(void)
{
    for (int i = 0; i < RATE_READINGS; i++) {
        double reading;
        if (erg_core_frequency(&reading) == 0)
            hertz = fmax(hertz, reading);
    }
    if (hertz == 0) {
        erg_csapp_refuse("counts are nanoseconds, and mhz() is 1000: %s", erg_error());
        hertz = NANOSECOND_HERTZ;
    }
}

double erg_csapp_hertz(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, measure_rate);
    return hertz;
}

/* Spins for a tick of its own, not counting other tasks' turns. */
static double watch_tick(void)
{
    double last = erg_now(), quickest = INFINITY, ran = 0, lost = 0;
    int standstills = 0;
    while (ran < TICK) {
        double gap = erg_now() - last;
        last += gap;
        quickest = fmin(quickest, gap);
        if (gap > 4 * quickest + LONGEST_INTERRUPT)
            continue;
        ran += gap;
        if (gap > 4 * quickest + SHORTEST_INTERRUPT)
            lost += gap - quickest;
        /* A clock that moves in jiffies shows no interrupts, and nothing but long gaps. */
        if (gap == 0 && ++standstills > MOST_STANDSTILLS)
            return 0;
    }
    return lost;
}

/* The least, since taking off too much would report a speed that the code never had. */
static void measure_interrupts(void)
{
    interrupts_in_tick = INFINITY;
    for (int i = 0; i < TICKS_WATCHED; i++)
        interrupts_in_tick = fmin(interrupts_in_tick, watch_tick());
}

static double user_seconds(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_utime.tv_sec + usage.ru_utime.tv_usec * 1e-6;
}

double erg_csapp_compensation_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, measure_interrupts);
    return user_seconds();
}

double erg_csapp_compensation(double start)
{
    /* User time starts again from zero in a forked child. */
    return fmax(0, floor((user_seconds() - start) / TICK)) * interrupts_in_tick;
}
