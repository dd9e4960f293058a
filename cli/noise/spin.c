/* Reads the clock without pause. Where two readings lie far apart, the thread did not run. */
#include "base/error.h"
#include "noise/result.h"
#include "os/allowance.h"
#include "os/clock.h"
#include "os/host.h"
#include "os/sysfs.h"
#include "sources/cpu/stat.h"

#include <math.h>

enum { SIGHTINGS = 64, GAPS_A_SECOND = 100000, MOST_GAPS = 2 << 20 };

/* Above a miss in every cache, and below an interrupt. */
#define LEAST_GAP 500e-9
#define READS_IN_LEAST_GAP 10

struct spin {
    struct gap *gaps;
    size_t capacity;
    double sightings[SIGHTINGS];
    double threshold;
    struct gap_trace trace;
};

/* Ends early if there is no room for another gap. */
static void watch(struct spin *spin, double seconds)
{
    uint64_t threshold = (uint64_t)(spin->threshold * 1e9);
    size_t count = 0;
    size_t sighted = 0;
    uint64_t coarse = clock_coarse_ns();
    uint64_t start = clock_ns();
    uint64_t end = start + (uint64_t)(seconds * 1e9);
    uint64_t last = start;
    while (last < end && count < spin->capacity) {
        uint64_t coarse_now = sighted < SIGHTINGS ? clock_coarse_ns() : coarse;
        uint64_t now = clock_ns();
        if (now - last >= threshold)
            spin->gaps[count++] = (struct gap){(double)(last - start) * 1e-9, (double)(now - last) * 1e-9};
        if (coarse_now != coarse)
            spin->sightings[sighted++] = (double)(now - start) * 1e-9;
        coarse = coarse_now;
        last = now;
    }
    spin->trace = (struct gap_trace){.duration = (double)(last - start) * 1e-9,
                                     .gaps = spin->gaps,
                                     .count = count,
                                     .tick_period = clock_stated_step(CLOCK_MONOTONIC_COARSE),
                                     .tick_sightings = spin->sightings,
                                     .sighting_count = sighted};
}

/* The kernel's accounts at one moment. */
struct accounts {
    struct cpu_times all, cpu;
    double now, own, waited;
};

static struct accounts read_accounts(int cpu)
{
    struct cpu_stat stat;
    cpu_stat_open(&stat);
    cpu_stat_read(&stat);
    struct accounts accounts = {stat.all, cpu_stat_of(&stat, cpu), clock_seconds(), clock_thread_seconds(),
                                NAN};
    cpu_stat_close(&stat);
    char line[128];
    char *rest;
    sys_read_text(line, sizeof(line), "/proc/thread-self/schedstat");
    /* A kernel that keeps no such accounts writes zeros. */
    if (parse_double(line, &rest) > 0)
        accounts.waited = parse_double(rest, NULL) * 1e-9;
    return accounts;
}

static struct surroundings surroundings_between(const struct accounts *before, const struct accounts *after)
{
    struct surroundings around = {.other_cpus = NAN, .stolen = NAN};
    double elapsed = after->now - before->now;
    double busy = (double)growth_from(before->all.busy, after->all.busy) * 1e-9;
    double stolen = (double)growth_from(before->cpu.stolen, after->cpu.stolen) * 1e-9;
    if (!before->all.listed || !after->all.listed || busy == 0)
        return around;
    around.other_cpus = fmax(busy - (after->own - before->own), 0) / elapsed;
    around.hides_steal = after->all.stolen == 0 && host_is_virtual();
    if (before->cpu.listed && after->cpu.listed && !around.hides_steal)
        around.stolen = fmin(stolen / elapsed, 1);
    return around;
}

static void add_findings(struct noise *noise, const struct spin *spin)
{
    const struct gap_trace *trace = &spin->trace;
    noise->gaps = gaps_total(trace);
    noise->gaps.bins[0].from = spin->threshold;
    for (size_t i = 1; i < GAP_BINS; i++)
        noise->gaps.bins[i].from = fmax(noise->gaps.bins[i].from, spin->threshold);
    noise_add(noise, "gaps.watched", trace->duration, "s", ERG_MEASURED, NULL);
    noise_add(noise, "gaps.threshold", spin->threshold, "s", ERG_MEASURED, NULL);
    noise_add(noise, "gaps.count", (double)trace->count, "", ERG_MEASURED, NULL);
    noise_add(noise, "gaps.time", noise->gaps.time, "s", ERG_MEASURED, NULL);
    noise_add(noise, "gaps.share", noise->gaps.time / trace->duration, "fraction", ERG_MEASURED, NULL);
    noise_add(noise, "gaps.longest", noise->gaps.longest, "s", ERG_MEASURED,
              trace->count ? NULL : "there was no gap above the threshold");

    for (size_t i = 0; i < WORK_LENGTHS; i++) {
        struct gap_delay delay = gaps_delay(trace, work_lengths[i].seconds);
        if (work_lengths[i].seconds < spin->threshold)
            delay.reason = "the clock is too coarse to show gaps this short";
        const char *name = work_lengths[i].name;
        noise_add(noise, pool_printf(&noise->pool, "delay.%s.median", name), delay.median, "fraction",
                  ERG_MEASURED, delay.reason);
        noise_add(noise, pool_printf(&noise->pool, "delay.%s.p95", name), delay.p95, "fraction", ERG_MEASURED,
                  delay.reason);
    }

    struct gap_ticks ticks = gaps_find_ticks(trace);
    noise_add(noise, "tick.rate", 1 / trace->tick_period, "Hz", ERG_MEASURED, ticks.reason);
    noise_add(noise, "tick.cost", ticks.cost, "s", ERG_MEASURED, ticks.reason);
    noise_add(noise, "tick.share", ticks.cost / trace->tick_period, "fraction", ERG_ESTIMATED, ticks.reason);
}

int noise_spin(struct noise *noise, double seconds)
{
    double step = fmax(READS_IN_LEAST_GAP * noise_number(noise_find(noise, "clock.monotonic.read-cost")),
                       2 * noise_number(noise_find(noise, "clock.monotonic.resolution")));
    struct spin spin = {.capacity = (size_t)fmin(seconds * GAPS_A_SECOND, MOST_GAPS),
                        .threshold = fmax(LEAST_GAP, step)};
    /* Written beforehand, or its page faults would be among the gaps. */
    struct pages pages;
    if (pages_map(&pages, spin.capacity * sizeof(*spin.gaps)) < 0)
        return fail_no_memory();
    spin.gaps = (struct gap *)pages.start;

    struct accounts before = read_accounts(noise->cpu);
    watch(&spin, seconds);
    struct accounts after = read_accounts(noise->cpu);

    add_findings(noise, &spin);
    double waited = after.waited - before.waited;
    noise_add(noise, "gaps.waiting-share", waited / (after.now - before.now), "fraction", ERG_MEASURED,
              isnan(waited) ? "this kernel does not account for time on the run queue" : NULL);
    noise->surroundings = surroundings_between(&before, &after);
    pages_unmap(&pages);
    return 0;
}
