/*
 * The x86 counters behind C-state residency and the real frequency, whichever way they are reached. A source
 * says which counters it has and reads them; this names the channels, and shares each counter among them.
 */
#pragma once

#include "core/catalog.h"
#include "os/clock.h"
#include "sources/cpu/parts.h"

#define FREQUENCY_PREFIXES "frequency", "unhalted-"

/* A counter that each CPU has. It must outlive the catalog. */
struct cpu_counter {
    uint32_t address;  /* of its register, for the msr devices */
    const void *event; /* for perf */
};

/* residency.STATE of each core or package: the mean of the counter on those of its CPUs that are in `cpus`.
 */
void counters_add_residency(struct catalog *catalog, const struct parts *parts, enum machine_part_kind kind,
                            const char *state, const struct cpu_counter *counter,
                            const struct cpu_list *cpus);
/* frequency of each part, and its inputs. */
void counters_add_frequency(struct catalog *catalog, const struct parts *parts,
                            const struct cpu_counter *aperf, const struct cpu_counter *mperf);

/* One counter on one CPU. */
struct site {
    const struct cpu_counter *counter;
    int cpu;
};

struct counters {
    struct site *sites;       /* each once, in order of CPU */
    struct reading *readings; /* for the source to fill in, one for each site */
    size_t site_count;

    struct site_history *history;
    struct counter_output *outputs;
    size_t output_count;
    uint64_t first_tsc, first_ns, last_ns;
};

/* False if memory runs out. */
bool counters_plan(struct counters *counters, struct channel *const *channels, size_t count,
                   struct pool *pool);
/* Disables the channels that need a site. */
void counters_lose_site(struct counters *counters, size_t site, const char *reason, const char *fix);

/* The time stamp counter and the monotonic clock together. */
struct clock_anchor counters_moment(uint64_t (*read_tsc)(void *context), void *context);
uint64_t counters_own_tsc(void *unused);
/* Turns the sites' readings into the channels'. `now` is the moment just after they were taken. */
bool counters_report(struct counters *counters, struct clock_anchor now, struct reading *readings);
