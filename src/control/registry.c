#include "control/control.h"

/* In the order in which `get` shows them. */
// clang-format off
#define CONTROLS(X) \
    /* CPUs */ \
    \
    /* GPUs */ \
    \
    /* memory */ \
    \
    /* the end */
// clang-format on

#define DECLARE(name) extern const struct control control_##name;
#define ADDRESS(name) &control_##name,

CONTROLS(DECLARE)

const struct control *const control_registry[] = {CONTROLS(ADDRESS) NULL};
