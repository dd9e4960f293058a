/* Copies the allowed files into a stage, each where it really lies, with the links that lead there. */
#pragma once

#include "capture/stage.h"

#include <stdatomic.h>
#include <stddef.h>

struct tally {
    size_t copied, left_out;
    size_t denied; /* those left out for want of permission */
};

/* Ends early once `*stop` is set. Returns 0, or an error from fail(). */
int collect(const struct stage *stage, const atomic_int *stop, struct tally *tally);
