#include "sources/cpu/sleeps.h"

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t most(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* A sleep that began before the interval is in the state that grew most. */
static void trim(int64_t *growth, size_t states, int64_t excess)
{
    for (size_t round = 0; round < states && excess > 0; round++) {
        int64_t *largest = growth;
        for (size_t i = 1; i < states; i++)
            largest = growth[i] > *largest ? &growth[i] : largest;
        int64_t taken = least(*largest, excess);
        *largest -= taken;
        excess -= taken;
    }
}

void sleeps_start(struct sleeps *sleeps, const int64_t *since_boot, size_t states)
{
    *sleeps = (struct sleeps){0};
    for (size_t i = 0; i < states; i++)
        if (since_boot[i] >= since_boot[sleeps->deepest])
            sleeps->deepest = i;
}

void sleeps_settle(struct sleeps *sleeps, int64_t *growth, size_t states, int64_t elapsed, int64_t idle)
{
    int64_t total = 0;
    for (size_t i = 0; i < states; i++) {
        total += growth[i];
        if (growth[i] > 0 && (!sleeps->seen || i > sleeps->deepest)) {
            sleeps->deepest = i;
            sleeps->seen = true;
        }
    }
    int64_t unplaced = idle < 0 ? 0 : sleeps->unplaced + idle - total;
    /* Between many short sleeps a CPU spends idle time in no state at all. That is no sleep under way. */
    if (unplaced > 0)
        unplaced = most(0, unplaced - (total - growth[sleeps->deepest]));

    bool differs = unplaced > SLEEP_RESOLUTION_NS || unplaced < -SLEEP_RESOLUTION_NS;
    int64_t change = most(-total, least(differs ? unplaced : 0, elapsed - total));
    if (change > 0)
        growth[sleeps->deepest] += change;
    else
        trim(growth, states, -change);
    const int64_t carried = 2 * (int64_t)SLEEP_RESOLUTION_NS;
    sleeps->unplaced = idle < 0 ? 0 : most(-carried, least(unplaced - change, carried));
}
