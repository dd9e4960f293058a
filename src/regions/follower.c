#include "regions/follower.h"

#include "core/stopwatch.h"
#include "os/process.h"

#include <math.h>
#include <stdlib.h>

/* Threads share a region's means, so short calls add to them only now and then. */
enum { SHORT_CALL_STRIDE = 61, CALLS_COUNTED = 4 };

struct call {
    const struct node *node;
    uint32_t region;
    bool is_fixed;
    uint64_t begun_ns; /* 0 if it was open before there was a desk */
    double covered;    /* seconds in children that are long or fixed */
    double work;       /* its children's so far, less its node's at the start */
};

struct follower {
    struct desk_slot *slot;
    struct map regions; /* from a node to its entry at the desk */
    unsigned depth, tuned_depth, fixed_count, short_calls;
    struct call calls[DEEPEST_REGION + 1];
};

static struct desk *_Atomic used;

void followers_use(struct desk *desk)
{
    atomic_store(&used, desk);
}

struct desk *followers_desk(void)
{
    return atomic_load(&used);
}

static double own_work(const struct node *node)
{
    double operations = LOAD(node->work[0]);
    return operations > 0 ? operations : LOAD(node->work[1]) + LOAD(node->work[2]);
}

static uint32_t region_of(struct desk *desk, struct follower *follower, const struct node *node)
{
    struct desk_region *region = map_get(&follower->regions, node, "");
    if (!region) {
        struct host_state host = host_state_save();
        region = &desk->regions[desk_region_named(desk, node->name)];
        map_put(&follower->regions, node, "", region);
        host_state_restore(host);
    }
    return (uint32_t)(region - desk->regions);
}

static void post(struct desk *desk, struct follower *follower)
{
    struct host_state host = host_state_save();
    desk_post(desk, follower->slot);
    host_state_restore(host);
}

static void begin_call(struct desk *desk, struct follower *follower, const struct node *node, bool just_now)
{
    if (node->depth > follower->depth + 1)
        begin_call(desk, follower, node->parent, false);
    struct call *call = &follower->calls[++follower->depth];
    *call = (struct call){.node = node, .region = region_of(desk, follower, node), .work = -own_work(node)};
    if (!just_now)
        return;
    struct desk_region *region = &desk->regions[call->region];
    if (LOAD(region->is_fixed) && follower->fixed_count < DEEPEST_FIXED) {
        call->is_fixed = true;
        STORE(follower->slot->fixed[follower->fixed_count++], call->region);
        post(desk, follower);
    } else if (call->region && desk_region_fitness(desk, region) == REGION_FIT) {
        if (follower->tuned_depth || follower->fixed_count) {
            STORE(region->was_inside, true);
        } else {
            follower->tuned_depth = follower->depth;
            STORE(follower->slot->tuned, call->region);
            post(desk, follower);
        }
    }
    call->begun_ns = clock_ns();
}

static void add_to_means(struct desk_region *region, double seconds, double covered)
{
    uint32_t calls = LOAD(region->calls);
    if (calls < CALLS_COUNTED)
        STORE(region->calls, ++calls);
    /* The first call is often slow for reasons of its own, so the second replaces it. */
    double weight = calls <= 2 ? 1 : 1.0 / calls;
    STORE(region->length, LOAD(region->length) * (1 - weight) + seconds * weight);
    STORE(region->covered, LOAD(region->covered) * (1 - weight) + covered * weight);
}

static void end_call(struct desk *desk, struct follower *follower)
{
    uint64_t now = clock_ns();
    struct desk_slot *slot = follower->slot;
    const struct call *call = &follower->calls[follower->depth--];
    if (!call->begun_ns)
        return;
    struct call *parent = &follower->calls[follower->depth];
    struct desk_region *region = &desk->regions[call->region];
    double seconds = fmax((double)(int64_t)(now - call->begun_ns), 1) / 1e9;
    double work = call->work + own_work(call->node);
    bool is_long = seconds >= LOAD(desk->shortest);
    parent->covered += is_long || call->is_fixed ? seconds : call->covered;
    parent->work += work;
    if (is_long || desk_region_fitness(desk, region) != REGION_SHORT ||
        ++follower->short_calls % SHORT_CALL_STRIDE == 0)
        add_to_means(region, seconds, call->covered / seconds);

    if (call->is_fixed) {
        STORE(slot->fixed[--follower->fixed_count], NO_REGION);
        post(desk, follower);
    } else if (follower->tuned_depth > follower->depth) {
        follower->tuned_depth = 0;
        STORE(slot->seconds, seconds);
        STORE(slot->work, work);
        STORE(slot->tuned, NO_REGION);
        post(desk, follower);
    } else if (!is_long) {
        STORE(slot->short_calls, LOAD(slot->short_calls) + 1);
    }
}

/* Stands for a thread that cannot be followed, or is being set up: malloc may have regions of its own. */
static struct follower unfollowed;

static COLD void start_following(struct follower **follower, struct desk *desk)
{
    struct host_state host = host_state_save();
    *follower = &unfollowed;
    struct follower *made = calloc(1, sizeof(*made));
    if (made && (made->slot = desk_take_slot(desk)))
        *follower = made;
    else
        free(made);
    host_state_restore(host);
}

void follower_note(struct follower **own, const struct node *innermost)
{
    struct desk *desk = followers_desk();
    if (!desk || LOAD(desk->is_closed))
        return;
    if (!*own)
        start_following(own, desk);
    struct follower *follower = *own;
    if (!follower->slot)
        return;
    *own = &unfollowed;
    while (follower->depth > innermost->depth)
        end_call(desk, follower);
    /* A node that is beginning has not started its stopwatch yet. */
    if (innermost->depth > follower->depth)
        begin_call(desk, follower, innermost, !stopwatch_runs(LOAD(innermost->clock)));
    *own = follower;
}

void follower_free(struct follower *follower)
{
    if (!follower || !follower->slot)
        return;
    atomic_store(&follower->slot->thread, 0);
    pthread_mutex_unlock(&follower->slot->owner);
    map_free(&follower->regions);
    free(follower);
}
