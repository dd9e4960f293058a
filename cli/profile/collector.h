/* Turns the kernel's records into a tree of calls as they come, and shares joules out among the samples. */
#pragma once

#include "profile/sampling.h"
#include "regions/marks.h"

/* Set `sampling.plan`, and zero the rest. */
struct collector {
    struct sampling sampling;
    struct calls calls;
    struct spaces spaces;
    struct marks marks;
    bool has_region;
    double calendar_offset; /* of the monotonic clock */

    uint64_t samples, truncated, outside_region, forgotten, lost, missed_ticks, throttled;
    double sampled;            /* the weight of all samples, in the region or not */
    double kept, kept_squares; /* the sums of the weights that are in the stacks, and of their squares */

    struct call **unpaid; /* those with samples since the last reading of energy */
    size_t unpaid_count, unpaid_room;
    double sampled_when_paid, joules_paid;
};

/* `region` may be NULL. Returns 0, or an error from fail(); close it either way. */
int collector_open(struct collector *collector, pid_t child, const char *region);
void collector_drain(struct collector *collector);
/* `joules` is the total so far. What is new goes to the samples since the last call, by their weights. */
void collector_pay(struct collector *collector, double joules);
/* A stack of its own, so that the others' shares are of the whole. */
void collector_add_unsampled(struct collector *collector, double weight);
void collector_close(struct collector *collector);
