#include "layer.h"

#include <clock.h>
#include <ergmeter/bench.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>

enum { EMPTY_MEASUREMENTS = 100 };

/* Times from erg_now, which a forked child shares; 0 for none. */
struct counter {
    double start;
    double stop;
    double user_start;
    bool compensates;
};

static _Thread_local struct counter counter;
static _Thread_local double timer_start;
static _Atomic double latest_counter_start, latest_timer_start;

OLD_NAME const double timer_resolution = 1e-9;

static double begin(_Atomic double *latest)
{
    double now = erg_now();
    atomic_store_explicit(latest, now, memory_order_relaxed);
    return now;
}

static double since(double own, _Atomic double *latest, double now)
{
    return now - (own ? own : atomic_load_explicit(latest, memory_order_relaxed));
}

static void start(void)
{
    erg_csapp_hertz(); /* before the interval, and before any fork in it */
    counter = (struct counter){0};
    counter.start = begin(&latest_counter_start);
}

static double count(void)
{
    double seconds = since(counter.start, &latest_counter_start, counter.stop ? counter.stop : erg_now());
    return round(seconds * erg_csapp_hertz());
}

OLD_NAME void start_counter(void)
{
    start();
}

OLD_NAME double get_counter(void)
{
    return count();
}

OLD_NAME double dget_counter(void)
{
    return count();
}

OLD_NAME double stop_counter(void)
{
    double now = erg_now();
    /* A thread that reads another's counter has none to stop. */
    counter.stop = counter.start ? now : 0;
    return count();
}

OLD_NAME void start_comp_counter(void)
{
    erg_csapp_hertz();
    double user_start = erg_csapp_compensation_start();
    start();
    counter.user_start = user_start;
    counter.compensates = true;
}

OLD_NAME double get_comp_counter(void)
{
    double cycles = count();
    if (counter.compensates)
        cycles -= round(erg_csapp_compensation(counter.user_start) * erg_csapp_hertz());
    return cycles;
}

OLD_NAME double ovhd(void)
{
    double least = INFINITY;
    for (int i = 0; i < EMPTY_MEASUREMENTS; i++) {
        double before = erg_now();
        least = fmin(least, erg_now() - before);
    }
    return round(least * erg_csapp_hertz());
}

static double megahertz(int verbose)
{
    double rate = erg_csapp_hertz() / 1e6;
    if (verbose)
        printf("Processor clock rate ~= %.1f MHz\n", rate);
    return rate;
}

OLD_NAME double mhz(int verbose)
{
    return megahertz(verbose);
}

OLD_NAME double mhz_full(int verbose, int sleeptime)
{
    (void)sleeptime;
    return megahertz(verbose);
}

OLD_NAME double erg_csapp_mhz0(void)
{
    return megahertz(0);
}

OLD_NAME double erg_csapp_mhz2(int verbose, int sleeptime)
{
    (void)sleeptime;
    return megahertz(verbose);
}

OLD_NAME void start_timer(void)
{
    timer_start = begin(&latest_timer_start);
}

OLD_NAME double get_timer(void)
{
    return since(timer_start, &latest_timer_start, erg_now());
}
