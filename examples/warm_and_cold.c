/*
 * The same 256 steps along a linked list, three ways. A benchmark that repeats its work finds its data in the
 * nearest cache, which a real program may not. ERG_COLD shows the other extreme.
 *
 *     cc -O2 warm_and_cold.c $(pkg-config --cflags --libs ergmeter) -o warm_and_cold
 */
#include <ergmeter/bench.h>

enum { STEPS = 256, HUGE_LENGTH = 1 << 22 };

struct node {
    _Alignas(64) const struct node *next; /* a cache line each */
};

static struct node small_ring[STEPS];      /* 16 KiB */
static struct node huge_ring[HUGE_LENGTH]; /* 256 MiB */

/* Links a power of two of nodes into one ring, in an order that is hard to prefetch. */
static void scatter(struct node *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        nodes[i].next = &nodes[(i * 1664525 + 1013904223) % count];
}

static const struct node *walk(const struct node *at)
{
    for (int i = 0; i < STEPS; i++)
        at = at->next;
    return at;
}

ERG_BENCH(warm)
{
    const struct node *at = small_ring;
    ERG_LOOP {
        erg_keep(at = walk(at));
    }
}

ERG_BENCH_WITH(cold, ERG_COLD, ERG_BASELINE(warm))
{
    const struct node *at = small_ring;
    ERG_LOOP {
        erg_keep(at = walk(at));
    }
}

/* What fits no cache is cold however often it runs. Each step misses the TLB too. */
ERG_BENCH_WITH(too_big, ERG_BASELINE(warm))
{
    static const struct node *at = huge_ring; /* variants take turns, and each turn must break new ground */
    ERG_LOOP {
        erg_keep(at = walk(at));
    }
}

int main(int argc, char **argv)
{
    scatter(small_ring, STEPS);
    scatter(huge_ring, HUGE_LENGTH);
    return erg_bench_main(argc, argv);
}
