/* From a thread's registers and a copy of the top of its stack, to the functions that it is in. */
#pragma once

#include "profile/spaces.h"

enum { DEEPEST_STACK = 1024 };

/* The registers to sample, as perf's mask; 0 on an architecture that is not unwound. */
extern const uint64_t unwind_register_mask;

struct thread_state {
    uint64_t ip;
    const uint64_t *registers; /* in the mask's order; NULL for a 32-bit process */
    const char *stack;         /* from the stack pointer up */
    size_t stack_size;
};

struct stack {
    struct function *functions[DEEPEST_STACK]; /* the innermost first */
    size_t depth;
    bool whole; /* it reaches the thread's first function */
};

void unwind(struct stack *stack, const struct thread_state *state, struct space *space, struct calls *calls);
