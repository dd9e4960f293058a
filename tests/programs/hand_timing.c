/* The functions for timing by hand, against work of known cost. The first argument names the check. */
#include <ergmeter/bench.h>

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : failed(#condition))

enum { HUGE_PAGE = 2 << 20, LINKS = 4096, LINK_BYTES = HUGE_PAGE / LINKS };

static void failed(const char *condition)
{
    fprintf(stderr, "%s (last error: %s)\n", condition, erg_error());
    exit(1);
}

static double monotonic(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void check_clock(void)
{
    double before = monotonic();
    double start = erg_now();
    if (fork() == 0)
        _exit(usleep(2000) == 0 && erg_now() - start >= 0.002 && erg_now() <= monotonic() + 1e-6 ? 0 : 1);
    int status;
    CHECK(wait(&status) > 0 && status == 0);
    CHECK(start >= before - 1e-6);
}

static void check_pinning(void)
{
    cpu_set_t allowed;
    cpu_set_t now;
    CHECK(sched_getaffinity(0, sizeof(allowed), &allowed) == 0);
    CHECK(erg_pin_thread(-2) == -EINVAL && erg_pin_thread(1 << 30) == -EINVAL);
    CHECK(erg_pin_thread(8191) == -EINVAL && strstr(erg_error(), "CPU 8191: it is absent"));
    CHECK(sched_getaffinity(0, sizeof(now), &now) == 0 && CPU_EQUAL(&now, &allowed));
    CHECK(erg_pin_thread(-1) == 0);
    CHECK(sched_getaffinity(0, sizeof(now), &now) == 0 && CPU_COUNT(&now) == 1);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        CHECK(!CPU_ISSET(cpu, &allowed) || (erg_pin_thread(cpu) == 0 && sched_getcpu() == cpu));
}

static void *use_all(void *size)
{
    double hertz;
    for (size_t i = 1; i <= 10; i++)
        CHECK(erg_evict_caches(i * *(size_t *)size) == 0);
    CHECK(erg_core_frequency(&hertz) == 0 && hertz > 0);
    return NULL;
}

static void check_threads(void)
{
    size_t sizes[] = {1, 4097, 100000, 300000};
    pthread_t threads[4];
    CHECK(erg_evict_caches(SIZE_MAX) == -ENOMEM && strstr(erg_error(), "MiB"));
    CHECK(erg_core_frequency(NULL) == -EINVAL);
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, use_all, &sizes[i]) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

#ifdef __x86_64__
/* Links in an order that no prefetcher follows. */
static void **ring(size_t links, size_t link_bytes)
{
    char *memory = aligned_alloc(HUGE_PAGE, HUGE_PAGE);
    madvise(memory, HUGE_PAGE, MADV_HUGEPAGE);
    for (size_t i = 0; i < links; i++)
        *(void **)(memory + i * link_bytes) = memory + (i * 1664525 + 1013904223) % links * link_bytes;
    return (void **)memory;
}

static double chase(void **at, int loads)
{
    double start = erg_now();
    for (int i = 0; i < loads; i++)
        at = *(void *volatile *)at;
    return (erg_now() - start) / loads;
}

static double multiply(int thousands)
{
    unsigned long product = 3;
    double start = erg_now();
    for (int i = 0; i < thousands; i++)
        __asm__ volatile(".rept 1000\nimul %0, %0\n.endr" : "+r"(product));
    return (erg_now() - start) / thousands;
}

/* Prints the cycles of 1,000 multiplications and of a load from L1, for each of several moments. */
static void print_cycles(void)
{
    void **links = ring(64, 64);
    for (int moment = 0; moment < 21; moment++) {
        double hertz;
        double multiplying = INFINITY;
        double loading = INFINITY;
        CHECK(erg_core_frequency(&hertz) == 0);
        for (int i = 0; i < 15; i++) {
            multiplying = fmin(multiplying, multiply(33));
            loading = fmin(loading, chase(links, 25000));
        }
        printf("%f %f\n", multiplying * hertz, loading * hertz);
    }
    free(links);
}

/* Prints the seconds of a load: warm, after eviction, and after the CPU itself has flushed each line. */
static void print_latencies(void)
{
    void **links = ring(LINKS, LINK_BYTES);
    for (int round = 0; round < 9; round++) {
        chase(links, 4 * LINKS);
        double warm = chase(links, LINKS);
        CHECK(erg_evict_caches(0) == 0);
        double evicted = chase(links, LINKS);
        for (int at = 0; at < HUGE_PAGE; at += 64)
            __builtin_ia32_clflush((char *)links + at);
        __builtin_ia32_mfence();
        printf("%g %g %g\n", warm, evicted, chase(links, LINKS));
    }
    free(links);
}
#endif

/* Prints the bytes that an eviction makes resident. */
static void print_memory(void)
{
    long pages[2];
    for (int i = 0; i < 2; i++) {
        char line[128];
        CHECK(erg_evict_caches(i ? 0 : 1) == 0);
        FILE *file = fopen("/proc/self/statm", "r");
        CHECK(file && fgets(line, sizeof(line), file));
        fclose(file);
        pages[i] = strtol(strchr(line, ' '), NULL, 10);
    }
    printf("%ld\n", (pages[1] - pages[0]) * sysconf(_SC_PAGESIZE));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } checks[] = {
        {"clock", check_clock},     {"pinning", check_pinning},
        {"threads", check_threads}, {"memory", print_memory},
#ifdef __x86_64__
        {"cycles", print_cycles},   {"latencies", print_latencies},
#endif
    };
    for (size_t i = 0; argc == 2 && i < sizeof(checks) / sizeof(checks[0]); i++)
        if (strcmp(argv[1], checks[i].name) == 0) {
            checks[i].run();
            return 0;
        }
    return 2;
}
