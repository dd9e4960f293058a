/* Counts what each roofline kernel really does, and prints it beside what the kernel is credited with. */
#include "bench/roofline/kernels.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ROUNDS = 3, PAGES = 2 * STREAMS, PASSES = 3, LOADS = LOADS_PER_STREAM * STREAMS };

static char *area;
static size_t page_bytes;
static char *open_pages[STREAMS];
static volatile size_t visits;

/* From 1, an addition gains 3, a fused one gains 3 times 2, and a multiplication doubles. */
static double flops_behind(double result)
{
    int exponent;
    return frexp(result, &exponent) == 0.5 ? exponent - 1 : (result - 1) / 3;
}

static double count_flops(const struct kernel_set *set, bool single)
{
    static struct registers registers;
    size_t lanes = single ? 16 : 8;
    for (size_t i = 0; i < MOST_REGISTERS; i++) {
        for (size_t lane = 0; lane < lanes; lane++) {
            float start = i == 0 ? 3 : i == 1 ? 2 : 1;
            if (single)
                registers.at[i].floats[lane] = start;
            else
                registers.at[i].doubles[lane] = start;
        }
    }
    (single ? set->floats : set->doubles)(&registers, ROUNDS);
    double flops = 0;
    for (size_t i = 2; i < MOST_REGISTERS; i++)
        for (size_t lane = 0; lane < lanes; lane++)
            flops += flops_behind(single ? registers.at[i].floats[lane] : registers.at[i].doubles[lane]);
    return flops;
}

/* One page of each quarter is readable at a time, so each visit to a page faults once. */
static void note_visit(int number, siginfo_t *facts, void *context)
{
    (void)number, (void)context;
    size_t page = (size_t)((char *)facts->si_addr - area) / page_bytes;
    if (page >= PAGES)
        abort();
    char **open_page = &open_pages[page * STREAMS / PAGES];
    if (*open_page)
        mprotect(*open_page, page_bytes, PROT_NONE);
    mprotect(*open_page = area + page * page_bytes, page_bytes, PROT_READ);
    visits++;
}

static size_t count_visits(const struct kernel_set *set, bool split)
{
    static struct registers registers;
    memset(open_pages, 0, sizeof(open_pages));
    visits = 0;
    mprotect(area, PAGES * page_bytes, PROT_NONE);
    struct load_sweep sweep = kernel_sweep(set, area, PAGES * page_bytes, split, PASSES);
    set->load(&sweep, &registers);
    mprotect(area, PAGES * page_bytes, PROT_READ);
    return visits;
}

/* Each word holds its own number. Stopping after every step shows which words reach a register. */
static size_t count_bytes(const struct kernel_set *set, bool split)
{
    static struct registers registers;
    size_t words = PAGES * page_bytes / sizeof(double);
    bool *seen = calloc(words, sizeof(bool));
    struct load_sweep sweep = kernel_sweep(set, area, words * sizeof(double), split, 1);
    size_t bytes = 0;
    for (; seen && sweep.steps; sweep.steps--) {
        set->load(&sweep, &registers);
        for (size_t i = 0; i < LOADS; i++) {
            for (size_t lane = 0; lane < set->vector_bytes / sizeof(double); lane++) {
                size_t word = (size_t)registers.at[i].doubles[lane];
                bytes += seen[word] ? 0 : sizeof(double);
                seen[word] = true;
            }
        }
    }
    free(seen);
    return bytes;
}

int main(void)
{
    page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    /* A page on either side stays closed. */
    area = (char *)mmap(NULL, (PAGES + 2) * page_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) +
           page_bytes;
    mprotect(area, PAGES * page_bytes, PROT_READ | PROT_WRITE);
    for (size_t i = 0; i < PAGES * page_bytes / sizeof(double); i++)
        ((double *)area)[i] = (double)i;
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = note_visit, .sa_flags = SA_SIGINFO}, NULL);

    struct kernel_set sets[MOST_KERNEL_SETS];
    size_t count = kernel_sets_find(sets);
    for (const struct kernel_set *set = sets; set < sets + count; set++) {
        for (int variant = 0; variant < 2; variant++) {
            printf("%s flops %.0f %.0f\n", set->name, count_flops(set, variant),
                   ROUNDS * kernel_round_flops(set, variant));
            if (set->load) {
                printf("%s pages %zu %d\n", set->name, count_visits(set, variant), PAGES * PASSES);
                printf("%s bytes %zu %zu\n", set->name, count_bytes(set, variant), PAGES * page_bytes);
            }
        }
    }
    return 0;
}
