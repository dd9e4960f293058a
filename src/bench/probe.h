/* Measures one batch of a benchmark's iterations. */
#pragma once

#include "analysis/values.h"
#include "bench/core_clock.h"
#include "core/meter.h"

struct batch {
    uint64_t iterations;
    unsigned round;
    bool is_sample; /* it counts for time and hardware counters */
    bool is_long;   /* it counts for the other channels, and reads the sensors too */
    bool interrupted;
    bool slept;     /* so its time off the CPU may be the body's own */
    double seconds; /* without the cost of measuring */
    double busy;    /* the part of them in which the thread ran */
    struct core_clock clock;
    struct tally *tallies; /* indexed like the channels; NULL if there is nothing but time to read */
};

/* Begin with a zeroed probe. It must not move once open. */
struct probe {
    struct meter meter;
    const struct channel_set *channels;
    bool reads_channels, counts_cycles;
    bool takes_turns;    /* there are more events than hardware counters */
    double long_seconds; /* how long a batch must be for the slowest channel; 0 if any will do */
    double idle_seconds; /* what a batch of no iterations reads */
    double *idle_amounts;
    bool *in_samples, *in_task; /* the channels that a warm sample and a cold one can tell */
    uint64_t start_ns;
    double start_cpu;
    struct rusage start_usage;
};

/* These two return 0, or an error from fail(). Close the probe either way. */
int probe_open(struct probe *probe, const char *channels);
int probe_begin(struct probe *probe, const struct batch *batch);
/* `end_ns` is from fenced_ns(). Fills in what was measured. */
void probe_end(struct probe *probe, uint64_t end_ns, struct batch *batch, struct pool *pool);
/* Per iteration. `present` is as for values_evaluate. */
struct erg_values probe_values(const struct probe *probe, const struct batch *batch, const bool *present,
                               struct pool *pool);
void probe_close(struct probe *probe);
