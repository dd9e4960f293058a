/* The kernel's side of a profile: an event on each CPU that follows the command, and their records in order.
 */
#pragma once

#include "core/catalog.h"
#include "os/perf_ring.h"
#include "profile/unwind.h"

#include <poll.h>

#define CPU_TIME "cpu-time"

struct sampling_plan {
    const char *event;
    uint64_t rate;   /* samples a second, unless there is a period */
    uint64_t period; /* events between samples, or 0 */
    size_t stack_size;
};

struct sample {
    pid_t pid, thread;
    uint64_t ns;
    double weight;         /* in the event's unit */
    uint64_t missed_ticks; /* which the kernel also counts as lost */
    bool in_kernel;
    bool has_user_part;
    struct thread_state state;
};

/* Set `plan`, and zero the rest. Opening may lower the plan's stack size. */
struct sampling {
    struct sampling_plan plan;
    struct catalog catalog;
    struct channel channel;
    bool is_clock, user_mode_only, counts_losses;
    struct sampled_cpu *cpus;
    struct pollfd *waits; /* one for each CPU, and the caller's */
    size_t count;
    void *spare;
};

struct sampling_totals {
    double counted; /* in the event's unit */
    uint64_t lost;  /* 0 before Linux 6.0, where only records tell */
};

/* `child` waits to exec. Returns 0, or an error from fail(); close it either way. */
int sampling_open(struct sampling *sampling, pid_t child);
/* Until a buffer fills, `fd` can be read or the time is up. */
void sampling_wait(struct sampling *sampling, int fd, double seconds);
/* Visits the records that have come, in order of time. */
void sampling_drain(struct sampling *sampling,
                    void (*visit)(void *context, const struct perf_event_header *record, uint64_t ns),
                    void *context);
struct sample sampling_parse(const struct sampling *sampling, const struct perf_event_header *record);
struct sampling_totals sampling_totals(const struct sampling *sampling);
void sampling_close(struct sampling *sampling);
