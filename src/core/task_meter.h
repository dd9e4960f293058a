/* Counts the channels that follow a thread, a process or a command. */
#pragma once

#include "core/readers.h"
#include "core/tally.h"

struct task_count {
    struct reading first, last; /* the first and last that succeeded */
    double first_at, last_at;
    bool has_first;
};

struct task_meter {
    struct target target;
    struct readers readers;
    struct reading *readings;
    struct task_count *counts;
    double started_at, sampled_at;
};

/* The meter must not move afterwards. Returns 0, or an error from fail(). */
int task_meter_open(struct task_meter *meter, const struct channel_set *channels, const struct target *target,
                    struct pool *pool);
void task_meter_start(struct task_meter *meter);
void task_meter_sample(struct task_meter *meter);
/* From the start to the last sample. `tallies` is indexed like the set. */
void task_meter_tallies(const struct task_meter *meter, struct tally *tallies);
void task_meter_close(struct task_meter *meter);
