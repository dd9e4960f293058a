/* Benchmarks with known answers, and with each mistake that a body can make. */
#include <ergmeter/bench.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

/* Three instructions with the loop's own count-down. */
static inline void multiply(unsigned long times)
{
    unsigned long x = 3;
#if defined(__x86_64__)
    __asm__ volatile("1: imul %0, %0\ndec %1\njnz 1b" : "+&r"(x), "+&r"(times) : : "cc");
#elif defined(__aarch64__)
    __asm__ volatile("1: mul %0, %0, %0\nsubs %1, %1, 1\nb.ne 1b" : "+&r"(x), "+&r"(times) : : "cc");
#else
    __asm__ volatile("1: mul %0, %0, %0\naddi %1, %1, -1\nbnez %1, 1b" : "+&r"(x), "+&r"(times));
#endif
}

static void nap(long milliseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

ERG_BENCH(chain)
{
    fputs("set-up\n", stderr);
    nap(20);
    erg_bench_work(bench, 1000, 8000, 0);
    ERG_LOOP {
        multiply(1000);
    }
}

ERG_BENCH_WITH(sized, ERG_SIZES(500, 12000))
{
    size_t size = erg_bench_size(bench);
    ERG_LOOP {
        multiply(size);
    }
}

ERG_BENCH_WITH(bent, ERG_SIZE_LIST(30, 100, 700))
{
    size_t size = erg_bench_size(bench);
    ERG_LOOP {
        multiply(size * size);
    }
}

/* No time slice is long enough for one iteration. */
ERG_BENCH(lengthy)
{
    ERG_LOOP {
        multiply(20000000);
    }
}

ERG_BENCH(single)
{
    ERG_LOOP {
        multiply(1000);
    }
}

ERG_BENCH_WITH(twofold, ERG_BASELINE(single))
{
    ERG_LOOP {
        multiply(2000);
    }
}

ERG_BENCH(nothing)
{
    ERG_LOOP {
    }
}

ERG_BENCH(slow)
{
    ERG_LOOP {
        nap(60);
    }
}

ERG_BENCH(erratic)
{
    unsigned long times = 100000;
    ERG_LOOP {
        multiply(times += times / 4);
    }
}

ERG_BENCH(yielding)
{
    unsigned turn = 0;
    ERG_LOOP {
        multiply(100000);
        if (++turn % 4 == 0)
            sched_yield();
    }
}

ERG_BENCH(fault)
{
    ERG_LOOP {
        char *page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        *page = 1;
        munmap(page, 1);
    }
}

ERG_BENCH(chase)
{
    enum { LINKS = 256, STRIDE = 72 };
    static size_t next[(size_t)LINKS * STRIDE];
    for (size_t i = 0; i < LINKS; i++)
        next[i * STRIDE] = (i * 37 + 11) % LINKS * STRIDE;
    int stalls = getenv("STALL") != NULL;
    ERG_LOOP {
        if (stalls)
            nap(60);
        stalls = 0;
        size_t at = 0;
        for (size_t i = 0; i < LINKS; i++)
            at = next[at];
        erg_keep(at);
    }
}

ERG_BENCH(wrong_loopless)
{
}

ERG_BENCH(wrong_break)
{
    ERG_LOOP {
        break;
    }
}

ERG_BENCH(wrong_two_loops)
{
    for (int i = 0; i < 2; i++)
        ERG_LOOP {
            multiply(10);
        }
}

ERG_BENCH(wrong_input)
{
    erg_bench_fail(bench, "no \"input\"");
}

static void call(void *times)
{
    multiply(*(unsigned long *)times);
}

int main(int argc, char **argv)
{
    if (!getenv("PLAIN_CALL"))
        return erg_bench_main(argc, argv);
    unsigned long times = 1000;
    erg_bench_results *results;
    struct erg_bench_options options = {.size = sizeof(options), .flags = ERG_BENCH_PINNED, .cpu = -1};
    if (erg_bench_call(&results, "call", NULL, NULL, NULL) == 0 || results ||
        erg_bench_call(&results, "call", call, &times, &options) < 0)
        return 1;
    printf("%g\n", erg_bench_value_find(erg_bench_results_at(results, 0), "cycles")->value);
    erg_bench_results_free(results);
    return 0;
}
