#include "bench/core_clock.h"

#include "base/error.h"
#include "os/clock.h"

#include <ergmeter/bench.h>
#include <errno.h>
#include <math.h>
#include <stdatomic.h>

/* FENCE waits for earlier instructions and holds back later ones; RISC-V can order only accesses. */
#if defined(__x86_64__)
#define FENCE "lfence"
#define ADD "add %[step], %[sum]"
#define COUNT_DOWN "dec %[rounds]\njnz 1b"
#define CHAINS 2
#include <cpuid.h>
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
#ifndef CHAINS
#define CHAINS 1
#endif

/* A round fits any micro-op cache, and its count-down is under 1% even on a core that overlaps nothing. */
#define ROUND_CYCLES 240
#define QUOTED(word) #word
#define TEXT(macro) QUOTED(macro)

enum { SHORT_ROUNDS = 4, LONG_ROUNDS = 420 / CHAINS };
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

/*
 * Defines a function that times rounds of a step. The whole loop is assembly, so that no optimisation level
 * changes it. The operand comes from memory because Intel's cores since Golden Cove add small constants while
 * renaming, several to a cycle.
 */
#define DEFINE_CHAIN(name, instruction, latency)                                                        \
    static __attribute__((noinline)) uint64_t name(unsigned long rounds)                                \
    {                                                                                                   \
        static const volatile unsigned long operand = 0x9E3779B9;                                       \
        unsigned long step = operand;                                                                   \
        unsigned long sum = 1;                                                                          \
        uint64_t start = fenced_ns();                                                                   \
        __asm__ volatile(".p2align 6\n1:\n.rept " TEXT(ROUND_CYCLES / (latency)) "\n" instruction       \
                                                                                 "\n.endr\n" COUNT_DOWN \
                         : [sum] "+&r"(sum), [rounds] "+&r"(rounds)                                     \
                         : [step] "r"(step)                                                             \
                         : "cc", "memory");                                                             \
        return fenced_ns() - start;                                                                     \
    }

static void keep_least(uint64_t *least, uint64_t ns)
{
    if (!*least || (ns && ns < *least))
        *least = ns;
}

#ifdef ADD
DEFINE_CHAIN(time_adds, ADD, 1)

static void sample(struct chain_times *times, uint64_t (*time_chain)(unsigned long rounds))
{
    time_chain(1); /* the work in between may have pushed the code out of the caches */
    keep_least(&times->short_ns, time_chain(SHORT_ROUNDS));
    keep_least(&times->long_ns, time_chain(LONG_ROUNDS));
}
#endif

#ifdef __x86_64__
DEFINE_CHAIN(time_checksums, "crc32q %[step], %[sum]", 3)

/* Asked once, and only here: a hypervisor makes cpuid slow. */
static bool has_checksums(void)
{
    static atomic_uint features;
    unsigned ecx = LOAD(features);
    unsigned unused;
    if (!ecx && __get_cpuid(1, &unused, &unused, &ecx, &unused))
        STORE(features, ecx);
    return ecx & bit_SSE4_2;
}
#endif

void core_clock_sample(struct core_clock *clock)
{
    (void)clock;
#ifdef ADD
    sample(&clock->adds, time_adds);
#endif
#ifdef __x86_64__
    if (has_checksums())
        sample(&clock->checksums, time_checksums);
#endif
}

void core_clock_merge(struct core_clock *clock, const struct core_clock *other)
{
    keep_least(&clock->adds.long_ns, other->adds.long_ns);
    keep_least(&clock->adds.short_ns, other->adds.short_ns);
    keep_least(&clock->checksums.long_ns, other->checksums.long_ns);
    keep_least(&clock->checksums.short_ns, other->checksums.short_ns);
}

static double hertz_of(const struct chain_times *times)
{
    /* The difference leaves out reading the clock. A clock that moves in jiffies gives one step for both. */
    if (!times->short_ns || times->long_ns < 2 * times->short_ns)
        return NAN;
    return 1e9 * ROUND_CYCLES * (LONG_ROUNDS - SHORT_ROUNDS) / (double)(times->long_ns - times->short_ns);
}

/*
 * An add takes one cycle on every core, but needs every cycle's slot, and loses up to 5% of them to the
 * core's other hardware thread. crc32 loses none. The adds tell whether it takes its usual three cycles here.
 */
double core_clock_hertz(const struct core_clock *clock)
{
    double by_adds = hertz_of(&clock->adds);
    double by_checksums = hertz_of(&clock->checksums);
    return by_checksums > by_adds && by_checksums < 1.4 * by_adds ? by_checksums : by_adds;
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
