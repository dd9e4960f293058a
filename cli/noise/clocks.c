/* Each clock's rate, resolution and read cost. */
#include "analysis/statistics.h"
#include "noise/result.h"
#include "os/clock.h"

#include <ergmeter/bench.h>
#include <math.h>

enum { BATCHES = 21, READS_IN_BATCH = 500, MOST_STEPS = 2000, CORE_SAMPLES = 60 };

/* For each part, so that a slow clock or a crowded CPU does not hold the command up. */
#define PATIENCE 0.15

static uint64_t read_counter(void)
{
    return clock_counter();
}

static uint64_t read_thread_time(void)
{
    return (uint64_t)(clock_thread_seconds() * 1e9 + 0.5);
}

static double read_cost(uint64_t (*read)(void))
{
    double costs[BATCHES];
    for (size_t i = 0; i < BATCHES; i++) {
        uint64_t start = clock_ns();
        for (int j = 0; j < READS_IN_BATCH; j++)
            read();
        costs[i] = (double)(clock_ns() - start) * 1e-9 / READS_IN_BATCH;
    }
    sort_values(costs, BATCHES);
    return sorted_quantile(costs, BATCHES, 0.5);
}

/* Between two reads in a row, in the clock's own counts. Infinite if it never moved. */
static double least_step(uint64_t (*read)(void))
{
    double least = INFINITY;
    double deadline = clock_seconds() + PATIENCE;
    for (int steps = 0; steps < MOST_STEPS && clock_seconds() < deadline;) {
        uint64_t last = read();
        for (int i = 0; i < READS_IN_BATCH; i++) {
            uint64_t now = read();
            if (now > last) {
                steps++;
                least = (double)(now - last) < least ? (double)(now - last) : least;
            }
            last = now;
        }
    }
    return least;
}

/* The counter's value at a moment of the monotonic clock: the tightest of a few tries. */
static struct clock_anchor counter_anchor(void)
{
    struct clock_anchor best = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int i = 0; i < 8; i++) {
        uint64_t before = clock_ns();
        uint64_t count = clock_counter();
        uint64_t width = clock_ns() - before;
        if (width < narrowest) {
            narrowest = width;
            best = (struct clock_anchor){count, before + width / 2};
        }
    }
    return best;
}

static void add(struct noise *noise, const char *clock, const char *what, double value, const char *unit,
                enum erg_status status, const char *reason)
{
    noise_add(noise, pool_printf(&noise->pool, "clock.%s.%s", clock, what), value, unit, status, reason);
}

static void measure_clock(struct noise *noise, const char *name, uint64_t (*read)(void), double rate,
                          double count_seconds)
{
    double step = least_step(read);
    const char *reason = isfinite(step) && rate > 0 ? NULL : "this clock does not move";
    add(noise, name, "rate", rate, "Hz", ERG_MEASURED, reason);
    add(noise, name, "resolution", step * count_seconds, "s", ERG_MEASURED, reason);
    double cost = read_cost(read);
    add(noise, name, "read-cost", cost, "s", ERG_MEASURED,
        reason || cost > 0 ? reason : "the monotonic clock is too coarse to time it");
}

static void measure_core(struct noise *noise)
{
    double rates[CORE_SAMPLES];
    double costs[CORE_SAMPLES];
    size_t count = 0;
    const char *reason = NULL;
    double deadline = clock_thread_seconds() + PATIENCE;
    do {
        double start = clock_thread_seconds();
        if (erg_core_frequency(&rates[count]) < 0) {
            reason = pool_string(&noise->pool, erg_error());
            rates[count] = 0;
        }
        costs[count++] = clock_thread_seconds() - start;
    } while (!reason && count < CORE_SAMPLES && clock_thread_seconds() < deadline);
    sort_values(rates, count);
    sort_values(costs, count);
    double rate = sorted_quantile(rates, count, 0.5);
    double range = sorted_quantile(rates, count, 0.95) - sorted_quantile(rates, count, 0.05);
    add(noise, "core", "rate", rate, "Hz", ERG_ESTIMATED, reason);
    add(noise, "core", "read-cost", sorted_quantile(costs, count, 0.5), "s", ERG_MEASURED, reason);
    add(noise, "core", "variation", range / rate, "fraction", ERG_ESTIMATED,
        reason || count >= CORE_SAMPLES / 3 ? reason
                                            : "too few estimates of the core clock fitted in the time");
}

void noise_measure_clocks(struct noise *noise)
{
    struct clock_anchor start = counter_anchor();
    measure_core(noise);
    struct clock_anchor end = counter_anchor();
    double counter_rate = (double)(end.ticks - start.ticks) / ((double)(end.ns - start.ns) * 1e-9);
    measure_clock(noise, "counter", read_counter, counter_rate, 1 / counter_rate);
    measure_clock(noise, "monotonic", clock_ns, round(1 / clock_stated_step(CLOCK_MONOTONIC)), 1e-9);
    measure_clock(noise, "thread-cpu-time", read_thread_time,
                  round(1 / clock_stated_step(CLOCK_THREAD_CPUTIME_ID)), 1e-9);
}
