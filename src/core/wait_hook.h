/* The program's own function that waits for its GPU. */
#pragma once

#include "base/util.h"

#include <stdatomic.h>
#include <stdbool.h>

extern const struct wait_hook *_Atomic wait_hook __attribute__((visibility("hidden")));

void wait_hook_call(void);

static ALWAYS_INLINE bool wait_hook_is_set(void)
{
    return LOAD(wait_hook);
}
