/* A knob is one value of the machine that can be written: a file, a register's field, a GPU's limit. */
#pragma once

#include <stdbool.h>

enum { KNOB_VALUE_MAX = 256, KNOB_ADDRESS_MAX = 512 };

/*
 * Writes go in this order, whether they apply or restore, and within a stage in the order given. A driver
 * picks the stage from the value, so one order serves both ways.
 */
enum knob_stage {
    STAGE_THREADS, /* SMT on, without which a core's second CPU cannot come online */
    STAGE_WAKE,    /* CPUs online, since an offline CPU takes no settings */
    STAGE_MACHINE, /* the whole machine's turbo, which overwrites each CPU's */
    STAGE_MODE,    /* governor, a CPU's turbo, a GPU's mode: these move what the later ones may be */
    STAGE_WIDEN,   /* a maximum that rises, or a minimum that falls */
    STAGE_VALUE,
    STAGE_ENABLE, /* what switches a limit on or off, once the limit is in place */
    STAGE_SLEEP,  /* CPUs offline and SMT off */
    KNOB_STAGES
};

/*
 * An address and a value are plain text that means the same in any process until the next boot, so the
 * journal can hold them. Functions return 0, or an error from fail() with the cause and the fix.
 */
struct knob_driver {
    const char *name; /* stored in journals, so it never changes */
    /* Gives text that `write` takes to put this state back. */
    int (*read)(const char *address, char value[KNOB_VALUE_MAX]);
    /* Refuses an address that no control could have made: root replays journals. */
    int (*write)(const char *address, const char *value);
    /* Whether a write would be permitted. Changes nothing. */
    int (*check)(const char *address);
    /* Optional; STAGE_VALUE without it. `now` is NULL if the knob cannot be read at present. */
    enum knob_stage (*stage)(const char *address, const char *now, const char *value);
    /* Optional; equal text without it. Whether `now` shows that `value` took effect, allowing for rounding.
     */
    bool (*took_effect)(const char *address, const char *value, const char *now);
    double settle_time; /* seconds for which a read may still give the old value */
};

/* NULL if there is none. */
const struct knob_driver *knob_driver_named(const char *name);
