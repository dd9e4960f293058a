/* Records, summaries and benchmark results, gathered by item, channel and side. */
#pragma once

#include "base/map.h"
#include "base/pool.h"

#include <ergmeter.h>

/* What one run says of one channel. */
struct saved_value {
    double value, low, high; /* the bounds are the value, unless the run gave an interval */
    enum erg_status status;
    const char *reason, *fix;
    bool cut_short; /* the run failed or is incomplete */
};

struct saved_values {
    struct saved_value *items;
    size_t count;
};

struct saved_channel {
    const char *name, *unit;
    struct saved_values *sides;
    struct saved_channel *next;
};

struct saved_presence {
    size_t runs, last_run; /* how many had it, and the number of the last, from 1 */
    double calls;          /* of a region, over all those runs */
    bool unconverged, optimised_away;
};

enum saved_kind { SAVED_RUN, SAVED_REGION, SAVED_BENCHMARK };

struct saved_item {
    const char *name; /* NULL for the whole run */
    enum saved_kind kind;
    struct saved_presence *sides;
    struct saved_channel *channels, *last_channel;
    struct saved_item *next;
};

struct saved_side {
    size_t runs, cut_short;
    const char *flaw;                    /* of the first run that was cut short */
    const char *machine, *other_machine; /* NULL where the files do not say; the second where runs differ */
    const char *command, *other_command;
    bool from_sysroot;
};

struct saved {
    struct pool *pool;
    struct map known; /* items, their channels, and runs that have been read */
    struct saved_side *sides;
    size_t side_count;
    struct saved_item *items, *last_item;
};

/* Adds the runs in a file, a folder, or all that a wildcard matches. Returns 0, or an error from fail(). */
int saved_read(struct saved *saved, size_t side, const char *operand);

/* For saved_read.c: adds one run from its JSON, of which `path` is the source. */
struct json_t;
int saved_add_run(struct saved *saved, size_t side, const struct json_t *run, const char *path);
