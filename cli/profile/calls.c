#include "profile/calls.h"

#include <stdio.h>
#include <stdlib.h>

struct function *calls_placeholder(struct calls *calls)
{
    struct function *function = pool_alloc(&calls->pool, sizeof(*function));
    if (!function)
        return NULL;
    function->name = function->library = "";
    snprintf(function->key, sizeof(function->key), "%p", (void *)function);
    return function;
}

static struct function *intern(struct calls *calls, const void *owner, const char *name)
{
    struct function *function = map_get(&calls->functions, owner, name);
    if (function || !(function = calls_placeholder(calls)))
        return function;
    function->name = pool_string(&calls->pool, name);
    calls->pool.failed |= !map_put(&calls->functions, owner, function->name, function);
    return function;
}

struct function *calls_function(struct calls *calls, const char *name, const char *library)
{
    const struct function *owner = intern(calls, NULL, library);
    struct function *function = owner ? intern(calls, owner, name) : NULL;
    if (function)
        function->library = owner->name;
    return function;
}

struct function *calls_label(struct calls *calls, const char *name)
{
    struct function *label = intern(calls, calls, name);
    if (label)
        label->is_label = true;
    return label;
}

struct call *calls_child(struct calls *calls, struct call *parent, struct function *function)
{
    if (!parent || !function)
        return NULL;
    struct call *child = map_get(&calls->children, parent, function->key);
    if (child || !(child = pool_alloc(&calls->pool, sizeof(*child))))
        return child;
    *child = (struct call){.function = function, .parent = parent, .next = parent->children};
    parent->children = child;
    calls->pool.failed |= !map_put(&calls->children, parent, function->key, child);
    return child;
}

static void merge(struct calls *calls, struct call *into, const struct call *from, bool by_energy)
{
    if (!into)
        return;
    into->samples += from->samples;
    into->self += by_energy ? from->joules : from->self;
    for (const struct call *child = from->children; child; child = child->next) {
        struct function *function = child->function->same_as ? child->function->same_as : child->function;
        merge(calls, calls_child(calls, into, function), child, by_energy);
    }
}

static int by_name(const struct function *a, const struct function *b)
{
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->library, b->library);
}

static int calls_by_name(const void *a, const void *b)
{
    return by_name((*(struct call *const *)a)->function, (*(struct call *const *)b)->function);
}

static int by_weight(const void *first, const void *second)
{
    const struct function *a = *(struct function *const *)first;
    const struct function *b = *(struct function *const *)second;
    if (a->self != b->self)
        return a->self > b->self ? -1 : 1;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    return by_name(a, b);
}

static void sort_children(struct calls *calls, struct call *call)
{
    size_t count = 0;
    for (const struct call *child = call->children; child; child = child->next)
        count++;
    struct call **children = count > 1 ? pool_alloc(&calls->pool, count * sizeof(struct call *)) : NULL;
    if (!children)
        return;
    for (size_t i = 0; i < count; i++, call->children = call->children->next)
        children[i] = call->children;
    qsort(children, count, sizeof(struct call *), calls_by_name);
    while (count--) {
        children[count]->next = call->children;
        call->children = children[count];
    }
}

static void list_function(struct calls *calls, struct function *function)
{
    struct function **ranked =
        pool_grow(&calls->pool, calls->ranked, calls->ranked_count, sizeof(struct function *));
    if (!ranked)
        return;
    calls->ranked = ranked;
    ranked[calls->ranked_count++] = function;
    function->rank = calls->ranked_count;
}

static void add_up(struct calls *calls, struct call *call)
{
    sort_children(calls, call);
    call->total = call->self;
    for (struct call *child = call->children; child; child = child->next) {
        struct function *function = child->function;
        if (!function->rank)
            list_function(calls, function);
        function->on_stack++;
        add_up(calls, child);
        if (--function->on_stack == 0)
            function->total += child->total;
        function->self += child->self;
        function->samples += child->samples;
        call->total += child->total;
    }
}

void calls_finish(struct calls *calls, bool by_energy)
{
    merge(calls, &calls->root, &calls->sampled, by_energy);
    add_up(calls, &calls->root);
    if (calls->ranked_count)
        qsort(calls->ranked, calls->ranked_count, sizeof(struct function *), by_weight);
    for (size_t i = 0; i < calls->ranked_count; i++)
        calls->ranked[i]->rank = i + 1;
}

const struct call *call_next(const struct call *call)
{
    if (call->children)
        return call->children;
    while (call && !call->next)
        call = call->parent;
    return call ? call->next : NULL;
}

void calls_free(struct calls *calls)
{
    map_free(&calls->functions);
    map_free(&calls->children);
    pool_free(&calls->pool);
}
