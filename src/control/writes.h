/* Writes knobs in the order of their stages, and reads them back. Knows nothing of journals. */
#pragma once

#include "base/pool.h"
#include "control/control.h"

#include <stddef.h>

struct knob_write {
    const struct change *change; /* that asked for it, or NULL */
    const struct knob_driver *driver;
    const char *address, *label;
    const char *value;
    bool if_moved; /* write only if it shows another value */
    char now[KNOB_VALUE_MAX];
    bool is_known; /* `now` was read */

    enum knob_stage stage;
    bool is_tried, is_done;
    int error;
    const char *why; /* with `error` */
};

/* Fills in `now`. Returns 0, or an error from fail(). */
int write_look(struct knob_write *write);

/* Goes by `now`, and stops at the first failure. Returns 0, or an error from fail(). */
int writes_apply(struct knob_write *writes, size_t count, bool read_back);

/* Goes on past failures, and tries them again. Returns how many are left with an `error`. */
size_t writes_restore(struct knob_write *writes, size_t count, struct pool *pool);
