#include "bench/roofline/plan.h"

#include "base/error.h"
#include "core/caches.h"
#include "os/allowance.h"
#include "os/sysfs.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

enum { FITS_ANY_L1 = 8 << 10, LEAST_DRAM_BYTES = 512 << 20, LEAST_THREAD_DRAM_BYTES = 16 << 20 };

struct candidate {
    int cpu;
    int siblings_before; /* on its core */
    uint64_t speed;
};

int roofline_most_threads(void)
{
    struct cpu_list allowed = allowed_cpus();
    return (int)fmax(1, fmin(cpu_list_count(&allowed), floor(allowed_cpu_quota())));
}

static struct candidate describe(int cpu, const struct cpu_list *allowed)
{
    struct candidate candidate = {.cpu = cpu};
    char folder[96];
    struct cpu_list siblings;
    snprintf(folder, sizeof(folder), CPU_FOLDER "/cpu%d/topology", cpu);
    if (topology_read_set(&siblings, folder, "thread_siblings_list", "thread_siblings") == 0)
        for (int other = -1; (other = cpu_list_next(&siblings, other)) >= 0 && other < cpu;)
            candidate.siblings_before += cpu_list_has(allowed, other);
    uint64_t capacity = 1;
    uint64_t kilohertz = 1;
    sys_read_u64(&capacity, CPU_FOLDER "/cpu%d/cpu_capacity", cpu);
    sys_read_u64(&kilohertz, CPU_FOLDER "/cpu%d/cpufreq/cpuinfo_max_freq", cpu);
    candidate.speed = capacity << 32 | kilohertz;
    return candidate;
}

/* A core each before any is shared, and the fast cores first. */
static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    if (a->siblings_before != b->siblings_before)
        return a->siblings_before - b->siblings_before;
    return a->speed == b->speed ? a->cpu - b->cpu : a->speed > b->speed ? -1 : 1;
}

/* The bytes of a cache that fall to one of the chosen CPUs: NaN for no such cache, 0 for an unknown size. */
static double cache_share(int cpu, enum level level, const struct cpu_list *chosen)
{
    uint64_t bytes;
    struct cpu_list users;
    if (!caches_find(cpu, (int)level + 1, &bytes, &users))
        return NAN;
    int sharers = 1;
    for (int user = -1; (user = cpu_list_next(&users, user)) >= 0;)
        sharers += user != cpu && cpu_list_has(chosen, user);
    return (double)bytes / sharers;
}

static size_t rounded(double bytes)
{
    size_t unit = bytes >= 4 * PIECE_BYTES ? PIECE_BYTES : 1024;
    return (size_t)fmax(1, bytes / (double)unit) * unit;
}

/* Well past the caches within, and well inside this one. One that is hardly larger than those holds what they
 * evict, so the two sizes add up. */
static double outer_working_set(double share, double inner)
{
    return fmax(fmin(share / 2, 8 * inner), fmin(2 * inner, inner + 0.75 * share));
}

static void size_thread(struct roofline_plan *plan, struct thread_plan *thread, const struct cpu_list *chosen,
                        double memory)
{
    double inner = cache_share(thread->cpu, LEVEL_L1, chosen);
    thread->bytes[LEVEL_L1] = inner > 0 ? rounded(inner / 2) : FITS_ANY_L1;
    bool described = !isnan(inner);
    bool inner_known = inner > 0;
    inner = inner_known ? inner : 0;
    for (enum level level = LEVEL_L2; level < LEVEL_DRAM; level++) {
        double share = cache_share(thread->cpu, level, chosen);
        double bytes = outer_working_set(share, inner);
        if (isnan(share) && described)
            plan->missing[level] = "the kernel lists no such cache";
        else if (!(share > 0) || !inner_known)
            plan->missing[level] = "the kernel does not give the caches' sizes";
        else if (share < inner / 2)
            plan->missing[level] = "a thread's share of it is too small to tell from the level before";
        else if (bytes > memory)
            plan->missing[level] = "too little memory is free";
        else
            memory -= (double)(thread->bytes[level] = rounded(bytes));
        inner_known &= share > 0;
        inner += share > 0 ? share : 0;
    }
    /* A cache that resists streaming keeps a part of what is read, so the larger the truer. */
    double wanted = fmax(8 * inner, (double)LEAST_DRAM_BYTES / plan->count);
    double least = fmax(4 * inner, LEAST_THREAD_DRAM_BYTES);
    if (memory < least)
        plan->missing[LEVEL_DRAM] = "too little memory is free to read well past the caches";
    else
        thread->bytes[LEVEL_DRAM] = rounded(fmin(memory, fmax(least, wanted)));
}

int roofline_plan(struct roofline_plan *plan, int threads, struct pool *pool)
{
    struct cpu_list allowed = allowed_cpus();
    size_t count = (size_t)cpu_list_count(&allowed);
    int most = roofline_most_threads();
    if (threads > most)
        return fail(EINVAL, "cannot measure %d threads: this process's %s allows %d at once", threads,
                    (size_t)most < count ? "cgroup quota" : "CPU affinity", most);
    struct candidate *candidates = pool_alloc(pool, count * sizeof(*candidates));
    *plan = (struct roofline_plan){.threads = pool_alloc(pool, threads * sizeof(*plan->threads)),
                                   .count = threads};
    if (pool->failed)
        return fail_no_memory();
    size_t filled = 0;
    for (int cpu = -1; (cpu = cpu_list_next(&allowed, cpu)) >= 0;)
        candidates[filled++] = describe(cpu, &allowed);
    qsort(candidates, count, sizeof(*candidates), compare_candidates);

    struct cpu_list chosen = {0};
    for (int i = 0; i < threads; i++)
        cpu_list_add(&chosen, plan->threads[i].cpu = candidates[i].cpu);
    double memory = allowed_memory() / 2 / threads;
    for (int i = 0; i < threads; i++)
        size_thread(plan, &plan->threads[i], &chosen, memory);
    return 0;
}
