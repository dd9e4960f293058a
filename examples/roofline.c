/*
 * Three loops that lie far apart on the roofline. Each declares its work, so they are placed without counters
 * too.
 *
 *     cc -O2 roofline.c $(pkg-config --cflags --libs ergmeter) -o roofline
 *     ergmeter roofline -- ./roofline
 */
#include <ergmeter.h>

#include <stdio.h>

enum { CELLS = 1 << 23, HOPS = 1 << 19, POINTS = 1 << 10, TERMS = 64, REPEATS = 10 };

static double a[CELLS], b[CELLS], c[CELLS];
static size_t next[CELLS];

/* Two operations for 24 bytes: memory sets the pace. */
static void triad(double scale)
{
    ERG_SCOPE("triad");
    erg_work(2.0 * CELLS, 2.0 * CELLS * sizeof(double), CELLS * sizeof(double));
    for (int i = 0; i < CELLS; i++)
        a[i] = b[i] + scale * c[i];
}

/* Each load waits for the one before, so it gets nowhere near any bandwidth. */
static size_t chase(size_t at)
{
    ERG_SCOPE("chase");
    erg_work(0, HOPS * sizeof(size_t), 0);
    for (int i = 0; i < HOPS; i++)
        at = next[at];
    return at;
}

/* Many operations for each number that is read: arithmetic sets the pace. */
static void polynomial(void)
{
    enum { AT_ONCE = 16 };
    ERG_SCOPE("polynomial");
    erg_work(2.0 * TERMS * POINTS, POINTS * sizeof(double), POINTS * sizeof(double));
    for (int i = 0; i < POINTS; i += AT_ONCE) {
        double sums[AT_ONCE] = {0};
        for (int term = 0; term < TERMS; term++)
#pragma GCC unroll 16
            for (int j = 0; j < AT_ONCE; j++)
                sums[j] = sums[j] * c[i + j] + 1;
        for (int j = 0; j < AT_ONCE; j++)
            b[i + j] = sums[j];
    }
}

int main(void)
{
    for (size_t i = 0; i < CELLS; i++) {
        a[i] = b[i] = c[i] = 0.5;
        next[i] = (i * 1664525 + 1013904223) % CELLS; /* visits every cell, in a scattered order */
    }
    for (int i = 0; i < 100 * REPEATS; i++)
        polynomial();
    for (int i = 0; i < REPEATS; i++)
        triad(i);
    printf("%g %zu\n", a[1], chase(0));
    return 0;
}
