/*
 * Nanoseconds for one begin and end, as JSON: the least of many short batches, interleaved with the floor of
 * two reads of the CPU's counter. The environment says whether regions are on, and with which channels.
 *
 *     region_cost [PAPI_LIBRARY]
 */
#include <ergmeter.h>

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

/* A batch lasts over a millisecond, so that it includes the edges that read the energy counters. */
enum { PAIRS = 50000, PAPI_PAIRS = 500, ROUNDS = 150, NAMES = 10000 };

static char names[NAMES][24];
static const char *shuffled[PAIRS];
static int (*papi_begin)(const char *), (*papi_end)(const char *);
static atomic_bool other_thread_stops;

static inline uint64_t counter(void)
{
    uint64_t count;
#if defined(__x86_64__)
    count = __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
#else
    __asm__ volatile("rdtime %0" : "=r"(count));
#endif
    return count;
}

static int two_counter_reads(void)
{
    for (int i = 0; i < PAIRS; i++) {
        uint64_t start = counter();
        uint64_t length = counter() - start;
        __asm__ volatile("" : : "r"(length));
    }
    return PAIRS;
}

static int by_name(void)
{
    for (int i = 0; i < PAIRS; i++) {
        erg_begin("inner-loop");
        erg_end("inner-loop");
    }
    return PAIRS;
}

static int by_name_in_a_buffer(void)
{
    char name[] = "made-at-run-time";
    for (int i = 0; i < PAIRS; i++) {
        erg_begin(name);
        erg_end(name);
    }
    return PAIRS;
}

static int by_handle(void)
{
    const erg_region *region = erg_region_get("by-handle");
    for (int i = 0; i < PAIRS; i++) {
        erg_region_begin(region);
        erg_region_end(region);
    }
    return PAIRS;
}

static int four_names_in_turn(void)
{
    static const char *const four[] = {"assemble", "solve", "exchange-halo", "reduce"};
    for (int i = 0; i < PAIRS; i++) {
        erg_begin(four[i % 4]);
        erg_end(four[i % 4]);
    }
    return PAIRS;
}

static int many_names_at_random(void)
{
    for (int i = 0; i < PAIRS; i++) {
        erg_begin(shuffled[i]);
        erg_end(shuffled[i]);
    }
    return PAIRS;
}

static int by_papi(void)
{
    for (int i = 0; i < PAPI_PAIRS; i++)
        if (papi_begin("inner-loop") != 0 || papi_end("inner-loop") != 0)
            return 0;
    return PAPI_PAIRS;
}

struct contender {
    const char *name;
    int (*batch)(void);
    double least;
};

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void race(const char *title, struct contender *contenders, size_t count)
{
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < count; i++) {
            double start = now_ns();
            int pairs = contenders[i].batch();
            double each = (now_ns() - start) / pairs;
            if (pairs && (contenders[i].least == 0 || each < contenders[i].least))
                contenders[i].least = each;
        }
    }
    printf("\"%s\": {", title);
    for (size_t i = 0; i < count; i++)
        printf("%s\"%s\": %.2f", i ? ", " : "", contenders[i].name, contenders[i].least);
    printf("}");
}

static void *keep_busy(void *unused)
{
    while (!other_thread_stops)
        by_name();
    return unused;
}

static void shuffle_names(void)
{
    uint32_t state = 1;
    for (int i = 0; i < NAMES; i++)
        snprintf(names[i], sizeof(names[i]), "region-%d", i);
    for (int i = 0; i < PAIRS; i++) {
        state = state * 1664525 + 1013904223;
        shuffled[i] = names[i < NAMES ? i : (int)((state >> 8) % NAMES)];
    }
}

int main(int argc, char **argv)
{
    void *papi = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (papi) {
        *(void **)&papi_begin = dlsym(papi, "PAPI_hl_region_begin");
        *(void **)&papi_end = dlsym(papi, "PAPI_hl_region_end");
    }
    struct contender alone[] = {{"floor", two_counter_reads, 0},       {"name", by_name, 0},
                                {"buffer", by_name_in_a_buffer, 0},    {"handle", by_handle, 0},
                                {"four-names", four_names_in_turn, 0}, {"papi", by_papi, 0}};
    printf("{");
    race("one-thread", alone, papi_begin && papi_end ? 6 : 5);

    pthread_t other;
    if (pthread_create(&other, NULL, keep_busy, NULL) != 0)
        return 1;
    printf(", ");
    race("two-threads", (struct contender[]){{"floor", two_counter_reads, 0}, {"name", by_name, 0}}, 2);
    other_thread_stops = 1;
    pthread_join(other, NULL);

    shuffle_names();
    printf(", ");
    race("many-names",
         (struct contender[]){{"floor", two_counter_reads, 0}, {"name", many_names_at_random, 0}}, 2);
    printf("}\n");
    return 0;
}
