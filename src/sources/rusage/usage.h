/* What the kernel accounts to every task, and the ways of getting it. */
#pragma once

#include "core/source.h"

/* Times are in nanoseconds, and memory in bytes. */
enum usage_field {
    CPU_TIME,
    SWITCHES,
    USER_TIME,
    SYSTEM_TIME,
    FAULTS,
    MAX_RSS,
    MAJOR_FAULTS,
    FORCED_SWITCHES,
    STORAGE_TRAFFIC,
    USAGE_FIELDS
};

#define FIELD_BIT(field) (1U << (field))

struct usage {
    uint64_t counts[USAGE_FIELDS];
    unsigned valid; /* a bit for each field */
};

struct usage usage_from_rusage(const struct rusage *rusage);

/* Another task, or CPUs: by perf's software events where they are allowed, else by /proc. */
struct outside_usage;

/* `channels` has one for each field, or NULL where it is not wanted. Those that cannot be had are disabled.
 */
struct outside_usage *outside_usage_open(struct channel *channels[USAGE_FIELDS], const struct target *target,
                                         struct pool *pool);
struct usage outside_usage_read(struct outside_usage *outside);
void outside_usage_close(struct outside_usage *outside);
