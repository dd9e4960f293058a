/* C-state residency from perf's cstate PMUs, and the real frequency from its msr PMU. */
#include "os/kept_file.h"
#include "sources/cpu/counters.h"
#include "sources/perf/shared_reader.h"
#include "sources/perf/terms.h"

#include <fcntl.h>
#include <unistd.h>

enum { DEEPEST_STATE = 10, SPARE_DESCRIPTORS = 64 };

struct reader {
    struct counters counters;
    struct channel **sites; /* as the shared reader's channels */
    void *shared;
};

static struct channel site_channel(const struct site *site, struct pool *pool)
{
    struct cpu_list cpus = {0};
    cpu_list_add(&cpus, site->cpu);
    struct channel channel = perf_shared_channel(site->counter->event, &cpus, "", pool);
    /* These PMUs have no counters to run out of. */
    channel.flags &= ~(unsigned)CHANNEL_MULTIPLEXED;
    return channel;
}

static const struct cpu_counter *find_counter(const char *pmu, const char *name, struct pool *pool)
{
    struct perf_event event;
    if (!perf_pmu_has_event(pmu, name) ||
        perf_event_parse(&event, pool_printf(pool, "%s/%s/", pmu, name), pool) < 0 || !event.count)
        return NULL;
    struct cpu_counter counter = {.event = pool_copy(pool, &event, sizeof(event))};
    return counter.event ? pool_copy(pool, &counter, sizeof(counter)) : NULL;
}

/* The result is unavailable, saying why, unless the kernel opens the counter. */
static struct channel try_counter(const struct cpu_counter *counter, int cpu, struct pool *pool)
{
    struct channel trial = site_channel(&(struct site){counter, cpu}, pool);
    perf_shared_probe(&trial, pool);
    return trial;
}

static void discover_residency(struct catalog *catalog)
{
    static const char *const pmus[] = {"cstate_core", "cstate_pkg", "cstate_die"};
    struct pool *pool = &catalog->set.pool;
    const struct parts *parts = NULL;
    for (size_t i = 0; i < COUNT_OF(pmus); i++) {
        bool present = sys_exists(PMU_FOLDER "/%s", pmus[i]);
        for (int state = 1; present && state <= DEEPEST_STATE; state++) {
            const struct cpu_counter *counter =
                find_counter(pmus[i], pool_printf(pool, "c%d-residency", state), pool);
            if (!counter || !perf_event_is_shared(counter->event))
                continue;
            const struct cpu_list *cpus = ((const struct perf_event *)counter->event)->codes->pmu->cpus;
            struct channel trial = try_counter(counter, cpu_list_next(cpus, -1), pool);
            if (!channel_is_available(&trial))
                catalog_add_missing(catalog, "residency.*", "fraction", trial.reason, trial.fix);
            else if (parts || (parts = parts_read(pool)))
                counters_add_residency(catalog, parts, i == 0 ? ONE_CORE : ONE_PACKAGE,
                                       pool_printf(pool, "C%d", state), counter, cpus);
        }
    }
}

static void discover_frequency(struct catalog *catalog)
{
    struct pool *pool = &catalog->set.pool;
    const struct cpu_counter *aperf = find_counter("msr", "aperf", pool);
    const struct cpu_counter *mperf = aperf ? find_counter("msr", "mperf", pool) : NULL;
    struct cpu_list online;
    if (!mperf || sys_read_cpus(&online, CPU_FOLDER "/online") < 0)
        return;
    struct channel trial = try_counter(aperf, cpu_list_next(&online, -1), pool);
    /* Frequency has other sources, so it leaves most descriptors to what has none. */
    if (channel_is_available(&trial) && 2 * cpu_list_count(&online) > descriptor_limit() / 3)
        channel_disable(&trial, "too few descriptors for aperf and mperf on every CPU",
                        pool_printf(pool, "ulimit -n %d", 8 * cpu_list_count(&online)));
    if (!channel_is_available(&trial)) {
        catalog_add_missing(catalog, "frequency", "Hz", trial.reason, trial.fix);
        catalog_add_missing(catalog, "frequency.*", "Hz", trial.reason, trial.fix);
        return;
    }
    const struct parts *parts = parts_read(pool);
    if (parts)
        counters_add_frequency(catalog, parts, aperf, mperf);
}

/* If the counters take every descriptor, those held back here still let the results be written. */
static void *open_sparing(struct channel *const *sites, size_t count, const struct target *target,
                          struct pool *pool)
{
    int spare[SPARE_DESCRIPTORS];
    size_t held = 0;
    while (held < COUNT_OF(spare) && held < (size_t)descriptor_limit() / 4 &&
           (spare[held] = sys_open(O_PATH, "/")) >= 0)
        held++;
    void *shared = perf_shared_open(sites, count, target, pool);
    while (held)
        close(spare[--held]);
    return shared;
}

static void *open_counters(struct channel *const *channels, size_t count, const struct target *target,
                           struct pool *pool)
{
    struct reader *reader = pool_alloc(pool, sizeof(*reader));
    if (!reader || !counters_plan(&reader->counters, channels, count, pool))
        return NULL;
    size_t site_count = reader->counters.site_count;
    reader->sites = pool_alloc(pool, site_count * sizeof(struct channel *));
    for (size_t i = 0; reader->sites && i < site_count; i++) {
        struct channel site = site_channel(&reader->counters.sites[i], pool);
        reader->sites[i] = pool_copy(pool, &site, sizeof(site));
    }
    if (!reader->sites || pool->failed)
        return NULL;
    reader->shared = open_sparing(reader->sites, site_count, target, pool);
    for (size_t i = 0; i < site_count; i++)
        if (!channel_is_available(reader->sites[i]))
            counters_lose_site(&reader->counters, i, reader->sites[i]->reason, reader->sites[i]->fix);
    return reader->shared ? reader : NULL;
}

static bool read_counters(void *opened, uint64_t ticks, struct reading *readings)
{
    struct reader *reader = opened;
    perf_shared_read(reader->shared, ticks, reader->counters.readings);
    return counters_report(&reader->counters, counters_moment(counters_own_tsc, NULL), readings);
}

static void close_counters(void *opened)
{
    perf_shared_close(((struct reader *)opened)->shared);
}

const struct source source_perf_cstate = {
    .name = "perf-cstate",
    .prefixes = (const char *const[]){"residency.", NULL},
    .discover = discover_residency,
    .open = open_counters,
    .read = read_counters,
    .close = close_counters,
};

const struct source source_perf_frequency = {
    .name = "perf-msr",
    .prefixes = (const char *const[]){FREQUENCY_PREFIXES, NULL},
    .discover = discover_frequency,
    .open = open_counters,
    .read = read_counters,
    .close = close_counters,
};
