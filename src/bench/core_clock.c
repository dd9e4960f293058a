#include "bench/core_clock.h"

#include "base/error.h"
#include "os/clock.h"

#include <ergmeter/bench.h>
#include <errno.h>
#include <math.h>

/* FENCE waits for earlier instructions and holds back later ones; RISC-V can order only accesses. */
#if defined(__x86_64__)
#define FENCE "lfence"
#define ADD "add %[step], %[sum]"
#define COUNT_DOWN "dec %[rounds]\njnz 1b"
#elif defined(__aarch64__)
#define FENCE "dsb nsh\nisb"
#define ADD "add %[sum], %[sum], %[step]"
#define COUNT_DOWN "subs %[rounds], %[rounds], 1\nb.ne 1b"
#elif defined(__riscv)
#define FENCE "fence"
#define ADD "add %[sum], %[sum], %[step]"
#define COUNT_DOWN "addi %[rounds], %[rounds], -1\nbnez %[rounds], 1b"
#else
#define FENCE ""
#endif

/* A round fits any micro-op cache, and its count-down is under 1% even on a core that overlaps nothing. */
#define ROUND_ADDS 250
#define QUOTED(word) #word
#define TEXT(macro) QUOTED(macro)

enum { SHORT_ROUNDS = 4, LONG_ROUNDS = 400 };
enum { FREQUENCY_NS = 1000000, LEAST_SAMPLES = 8 };

uint64_t fenced_ns(void)
{
    __asm__ volatile(FENCE ::: "memory");
    uint64_t ns = clock_ns();
    __asm__ volatile(FENCE ::: "memory");
    return ns;
}

double erg_now(void)
{
    return (double)fenced_ns() * 1e-9;
}

#ifdef ADD
/* The whole loop is assembly, so that no optimisation level changes it. */
static __attribute__((noinline)) uint64_t time_chain(unsigned long rounds)
{
    /* Intel's cores since Golden Cove add small constants while renaming, several to a cycle. */
    static const volatile unsigned long unknown_to_the_core = 0x9E3779B9;
    unsigned long step = unknown_to_the_core;
    unsigned long sum = step;
    uint64_t start = fenced_ns();
    __asm__ volatile(".p2align 6\n1:\n.rept " TEXT(ROUND_ADDS) "\n" ADD "\n.endr\n" COUNT_DOWN
                     : [sum] "+&r"(sum), [rounds] "+&r"(rounds)
                     : [step] "r"(step)
                     : "cc", "memory");
    return fenced_ns() - start;
}
#else
static uint64_t time_chain(unsigned long rounds)
{
    (void)rounds;
    return 0;
}
#endif

static void keep_least(uint64_t *least, uint64_t ns)
{
    if (!*least || (ns && ns < *least))
        *least = ns;
}

void core_clock_sample(struct core_clock *clock)
{
    time_chain(1); /* the work in between may have pushed the code out of the caches */
    keep_least(&clock->short_ns, time_chain(SHORT_ROUNDS));
    keep_least(&clock->long_ns, time_chain(LONG_ROUNDS));
}

double core_clock_hertz(const struct core_clock *clock)
{
    /* The difference leaves out reading the clock. A clock that moves in jiffies gives one step for both. */
    if (!clock->short_ns || clock->long_ns < 2 * clock->short_ns)
        return NAN;
    return 1e9 * ROUND_ADDS * (LONG_ROUNDS - SHORT_ROUNDS) / (double)(clock->long_ns - clock->short_ns);
}

int erg_core_frequency(double *hertz)
{
    if (!hertz)
        return fail(EINVAL, "erg_core_frequency needs a place for its result");
    struct core_clock clock = {0};
    uint64_t start = clock_ns();
    for (int samples = 0; samples < LEAST_SAMPLES || clock_ns() - start < FREQUENCY_NS; samples++)
        core_clock_sample(&clock);
    *hertz = core_clock_hertz(&clock);
    if (isnan(*hertz))
        return fail(ENOTSUP, "cannot time the core's clock: that needs x86-64, arm64 or RISC-V, and a "
                             "clock source that tells microseconds apart");
    return 0;
}
