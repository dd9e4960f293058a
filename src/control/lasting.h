/* The journal of what a user has `set`. */
#pragma once

#include "control/journal.h"

/* Adds the entries of `journal`, keeping any earlier old value, and removes it. Returns 0, or an error from
 * fail(). */
int lasting_take_over(struct journal *journal);
