#include "sources/perf/pack.h"

/* Each trial opens a whole group. A set that has turned this many away is taken to be full. */
enum { MOST_MISSES = 4 };

struct packer {
    const struct perf_packing *packing;
    size_t *first; /* for each item, the first item of its set */
    bool *chosen;  /* by first item: the sets to be joined */
    size_t *trial;
};

/* Makes one set of the chosen ones, if that fits, and clears the choice. */
static bool join_chosen(struct packer *packer)
{
    const struct perf_packing *packing = packer->packing;
    size_t count = 0;
    size_t sets = 0;
    for (size_t i = 0; i < packing->count; i++) {
        sets += packer->chosen[i];
        if (packer->chosen[packer->first[i]])
            packer->trial[count++] = i;
    }
    bool fits = sets < 2 || packing->fit(packing->context, packer->trial, count);
    for (size_t i = 0; i < count; i++) {
        packer->chosen[packer->trial[i]] = false;
        if (fits)
            packer->first[packer->trial[i]] = packer->trial[0];
    }
    return fits;
}

static void join_tied(struct packer *packer)
{
    for (uint64_t tie = 1; tie; tie <<= 1) {
        for (size_t i = 0; i < packer->packing->count; i++)
            packer->chosen[packer->first[i]] |= (packer->packing->ties[i] & tie) != 0;
        join_chosen(packer);
    }
}

static void fill_up(struct packer *packer, size_t set)
{
    for (size_t other = set + 1, misses = 0; other < packer->packing->count && misses < MOST_MISSES;
         other++) {
        if (packer->first[other] != other)
            continue;
        packer->chosen[set] = packer->chosen[other] = true;
        misses += !join_chosen(packer);
    }
}

size_t *perf_pack(const struct perf_packing *packing, size_t *sets, struct pool *pool)
{
    size_t count = packing->count;
    struct packer packer = {packing, pool_alloc(pool, count * sizeof(size_t)), pool_alloc(pool, count),
                            pool_alloc(pool, count * sizeof(size_t))};
    if (!packer.first || !packer.chosen || !packer.trial)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        packer.first[i] = i;
        packer.chosen[i] = true;
    }
    if (!join_chosen(&packer)) {
        join_tied(&packer);
        for (size_t i = 0; i < count; i++)
            if (packer.first[i] == i)
                fill_up(&packer, i);
    }
    size_t *set_of = packer.trial;
    *sets = 0;
    for (size_t i = 0; i < count; i++)
        set_of[i] = packer.first[i] == i ? (*sets)++ : set_of[packer.first[i]];
    return set_of;
}
