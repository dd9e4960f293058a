/* Turns what several threads wish into one value for each knob, in favour of speed, and writes what changed.
 */
#pragma once

#include "control/hold.h"

/* A value for each knob that the arbiter knew when it was made, or NULL to leave it. A zeroed struct is
 * empty. */
struct wish {
    const char **values;
    size_t count;
};

/* Start with a zeroed struct and a hold. A knob's default is what it held when a wish first named it. */
struct arbiter {
    struct hold *hold;
    struct pool pool;
    struct arbitrated_knob *knobs;
    size_t count, votes;
};

/* Takes hold of the knobs, and changes nothing. Functions return 0, or an error from fail(). */
int arbiter_learn(struct arbiter *arbiter, const struct change_list *changes, struct wish *wish);

/* Takes out of a wish whatever is above the default. */
void arbiter_keep_below(const struct arbiter *arbiter, struct wish *wish);

/* One thread's wishes, of which later ones override. With none it votes for the defaults. */
void arbiter_vote(struct arbiter *arbiter, const struct wish *const *wishes, size_t count);
/* Applies the outcome of the votes since the last call: the defaults, if there were none. */
int arbiter_decide(struct arbiter *arbiter);
void arbiter_free(struct arbiter *arbiter);
