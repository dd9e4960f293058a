/* The stacks that were sampled, as a tree of calls. It grows with the distinct stacks, not with the samples.
 */
#pragma once

#include "base/map.h"
#include "base/pool.h"

struct function {
    const char *name;
    const char *library;      /* a file's name; "" for none */
    bool is_label;            /* a process's name or [truncated], under which stacks hang */
    struct function *same_as; /* for compiled-at-run-time code, whose name is known only at the end */
    uint64_t unsampled_runs;  /* of a program's label: processes that ended without a sample */
    char key[20];
    /* These are set by calls_finish. A function counts once in `total` however often it is on a stack. */
    double self, total;
    uint64_t samples;
    size_t rank, on_stack;
};

struct call {
    struct function *function; /* NULL at the root */
    struct call *parent, *children, *next;
    uint64_t samples;
    double self, total;
    double joules;
    double unpaid; /* weight since the last reading of energy */
};

/* A zeroed struct is empty. pool.failed tells that memory ran out. */
struct calls {
    struct pool pool;
    struct map functions, children;
    struct call sampled;
    /* After calls_finish: the tree with children in order of name, and the functions by falling self weight.
     */
    struct call root;
    struct function **ranked;
    size_t ranked_count;
};

/* Each gives the same one for the same arguments, and NULL when memory runs out or for a NULL argument. */
struct function *calls_function(struct calls *calls, const char *name, const char *library);
struct function *calls_label(struct calls *calls, const char *name);
struct call *calls_child(struct calls *calls, struct call *parent, struct function *function);
/* One that equals no other, until it is given its `same_as`. */
struct function *calls_placeholder(struct calls *calls);

void calls_finish(struct calls *calls, bool by_energy);
/* Parents first; NULL after the last. */
const struct call *call_next(const struct call *call);
void calls_free(struct calls *calls);
