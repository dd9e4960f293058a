#include "bench/roofline/kernels.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are pieces of strings
// clang-format off
/* The assembler repeats `text` with \r as each number of `list`. */
#define EACH(list, text) ".irp r," list "\n" text "\n.endr\n"
#define FOUR_TIMES(text) ".rept 4\n" text ".endr\n"

#if defined(__x86_64__)

/* 14 independent chains cover two pipes with a latency of up to 7, or four with a latency of 3. */
#define ALL "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"
#define CHAINS "2,3,4,5,6,7,8,9,10,11,12,13,14,15"
#define CHANGED "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", \
    "xmm12", "xmm13", "xmm14", "xmm15", "cc", "memory"
enum { SEPARATE_FLOPS = 4 * 14, FUSED_FLOPS = 4 * 14 * 2 };

#define PAIRS(op) op("2", "3") op("4", "5") op("6", "7") op("8", "9") op("10", "11") op("12", "13") op("14", "15")
#define SSE(type, a, m) "add" type " %%xmm0, %%xmm" a "\nmul" type " %%xmm1, %%xmm" m "\n"
#define AVX(type, a, m) "vadd" type " %%ymm0, %%ymm" a ", %%ymm" a "\nvmul" type " %%ymm1, %%ymm" m ", %%ymm" m "\n"
#define SSE_SD(a, m) SSE("sd", a, m)
#define SSE_SS(a, m) SSE("ss", a, m)
#define SSE_PD(a, m) SSE("pd", a, m)
#define SSE_PS(a, m) SSE("ps", a, m)
#define AVX_PD(a, m) AVX("pd", a, m)
#define AVX_PS(a, m) AVX("ps", a, m)
#define FMA(type, reg) EACH(CHAINS, "vfmadd231" type " %%" reg "0, %%" reg "1, %%" reg "\\r")

#define FLOP_KERNEL(name, move, reg, round, leave)                                     \
    static void name(struct registers *registers, uint64_t rounds)                     \
    {                                                                                  \
        __asm__ volatile(EACH(ALL, move " \\r*64(%[at]), %%" reg "\\r")                \
                         ".p2align 6\n1:\n" FOUR_TIMES(round) "dec %[rounds]\njnz 1b\n" \
                         EACH(ALL, move " %%" reg "\\r, \\r*64(%[at])") leave          \
                         : [rounds] "+r"(rounds) : [at] "r"(registers) : CHANGED);     \
    }

#define STREAM(list, move, reg, width, place) EACH(list, move " (\\r&3)*" width place ", %%" reg "\\r")
#define LOAD_KERNEL(name, move, reg, width, leave)                                                   \
    static void name(const struct load_sweep *sweep, struct registers *last_step)                         \
    {                                                                                                \
        size_t passes = sweep->passes;                                                               \
        const char *at;                                                                              \
        __asm__ volatile("2: mov %[start], %[at]\n.p2align 4\n1:\n"                                  \
                         STREAM("0,1,2,3", move, reg, width, "(%[at])")                              \
                         STREAM("4,5,6,7", move, reg, width, "(%[at],%[gap])")                       \
                         STREAM("8,9,10,11", move, reg, width, "(%[at],%[gap],2)")                   \
                         STREAM("12,13,14,15", move, reg, width, "(%[at],%[gap3])")                  \
                         "add %[stride], %[at]\ncmp %[end], %[at]\njne 1b\ndec %[passes]\njnz 2b\n"  \
                         EACH(ALL, move " %%" reg "\\r, \\r*64(%[out])") leave                       \
                         : [at] "=&r"(at), [passes] "+&r"(passes)                                    \
                         : [start] "r"(sweep->start), [end] "r"(sweep->start + sweep->steps * sweep->stride), \
                           [gap] "r"(sweep->gap), [gap3] "r"(3 * sweep->gap), [stride] "r"(sweep->stride),    \
                           [out] "r"(last_step)                                                      \
                         : CHANGED);                                                                 \
    }

FLOP_KERNEL(scalar_doubles, "movaps", "xmm", PAIRS(SSE_SD), "")
FLOP_KERNEL(scalar_floats, "movaps", "xmm", PAIRS(SSE_SS), "")
FLOP_KERNEL(sse_doubles, "movaps", "xmm", PAIRS(SSE_PD), "")
FLOP_KERNEL(sse_floats, "movaps", "xmm", PAIRS(SSE_PS), "")
FLOP_KERNEL(avx_doubles, "vmovaps", "ymm", PAIRS(AVX_PD), "vzeroupper")
FLOP_KERNEL(avx_floats, "vmovaps", "ymm", PAIRS(AVX_PS), "vzeroupper")
FLOP_KERNEL(avx2_doubles, "vmovaps", "ymm", FMA("pd", "ymm"), "vzeroupper")
FLOP_KERNEL(avx2_floats, "vmovaps", "ymm", FMA("ps", "ymm"), "vzeroupper")
FLOP_KERNEL(avx512_doubles, "vmovaps", "zmm", FMA("pd", "zmm"), "vzeroupper")
FLOP_KERNEL(avx512_floats, "vmovaps", "zmm", FMA("ps", "zmm"), "vzeroupper")
LOAD_KERNEL(scalar_load, "movsd", "xmm", "8", "")
LOAD_KERNEL(sse_load, "movaps", "xmm", "16", "")
LOAD_KERNEL(avx_load, "vmovaps", "ymm", "32", "vzeroupper")
LOAD_KERNEL(avx512_load, "vmovaps", "zmm", "64", "vzeroupper")
// clang-format on

size_t kernel_sets_find(struct kernel_set sets[MOST_KERNEL_SETS])
{
    size_t count = 0;
    sets[count++] =
        (struct kernel_set){"scalar", 8, SEPARATE_FLOPS, scalar_doubles, scalar_floats, scalar_load};
    sets[count++] = (struct kernel_set){"SSE", 16, SEPARATE_FLOPS, sse_doubles, sse_floats, sse_load};
    /* These also ask whether the kernel saves the registers. */
    bool fused = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (__builtin_cpu_supports("avx"))
        sets[count++] =
            (struct kernel_set){"AVX", 32, SEPARATE_FLOPS, avx_doubles, avx_floats, fused ? NULL : avx_load};
    if (fused)
        sets[count++] = (struct kernel_set){"AVX2", 32, FUSED_FLOPS, avx2_doubles, avx2_floats, avx_load};
    if (__builtin_cpu_supports("avx512f"))
        sets[count++] =
            (struct kernel_set){"AVX-512", 64, FUSED_FLOPS, avx512_doubles, avx512_floats, avx512_load};
    return count;
}

#elif defined(__aarch64__) || (defined(__riscv) && __riscv_flen >= 64)

// clang-format off
/* 24 independent chains cover four pipes with a latency of up to 6. */
#define CHAINS "2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25"
#define NUMBERED(r) r "0", r "1", r "2", r "3", r "4", r "5", r "6", r "7", r "8", r "9", r "10", r "11", r "12", \
    r "13", r "14", r "15", r "16", r "17", r "18", r "19", r "20", r "21", r "22", r "23", r "24", r "25"
enum { FUSED_FLOPS = 4 * 24 * 2 };

#if defined(__aarch64__)
#define CHANGED NUMBERED("v"), "cc", "memory"
#define SLOT(move, base) move "\\r, [%[" base "], #\\r*64]"
#define COUNT_DOWN(counter, label) "subs %[" counter "], %[" counter "], #1\nb.ne " label "\n"
#define PAIR(reg, a, b, place, offset) "ldp " reg a ", " reg b ", [%[" place "], #" offset "]\n"
#define STREAM(reg, width, place, a, b, c, d) PAIR(reg, a, b, place, "0") PAIR(reg, c, d, place, "2*" width)
#else
#define CHANGED NUMBERED("f"), "memory"
#define SLOT(move, base) move "\\r, \\r*64(%[" base "])"
#define COUNT_DOWN(counter, label) "addi %[" counter "], %[" counter "], -1\nbnez %[" counter "], " label "\n"
#define STREAM(reg, width, place, a, b, c, d) \
    EACH(a "," b "," c "," d, "fld " reg "\\r, (\\r&3)*" width "(%[" place "])")
#endif

#define FLOP_KERNEL(name, load, store, fma)                                                   \
    static void name(struct registers *registers, uint64_t rounds)                            \
    {                                                                                         \
        __asm__ volatile(EACH("0,1," CHAINS, SLOT(load, "at"))                                \
                         ".p2align 4\n1:\n" FOUR_TIMES(EACH(CHAINS, fma)) COUNT_DOWN("rounds", "1b") \
                         EACH(CHAINS, SLOT(store, "at"))                                      \
                         : [rounds] "+r"(rounds) : [at] "r"(registers) : CHANGED);            \
    }

#define LOAD_KERNEL(name, reg, width, store)                                                       \
    static void name(const struct load_sweep *sweep, struct registers *last_step)                       \
    {                                                                                              \
        size_t passes = sweep->passes, steps;                                                      \
        const char *a, *b, *c, *d;                                                                 \
        __asm__ volatile("2: add %[a], %[start], 0\nadd %[steps], %[all_steps], 0\n"               \
                         "1: add %[b], %[a], %[gap]\nadd %[c], %[b], %[gap]\nadd %[d], %[c], %[gap]\n" \
                         STREAM(reg, width, "a", "0", "1", "2", "3")                               \
                         STREAM(reg, width, "b", "4", "5", "6", "7")                               \
                         STREAM(reg, width, "c", "8", "9", "10", "11")                             \
                         STREAM(reg, width, "d", "12", "13", "14", "15")                           \
                         "add %[a], %[a], %[stride]\n" COUNT_DOWN("steps", "1b") COUNT_DOWN("passes", "2b") \
                         EACH("0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15", SLOT(store, "out"))         \
                         : [a] "=&r"(a), [b] "=&r"(b), [c] "=&r"(c), [d] "=&r"(d), [steps] "=&r"(steps), \
                           [passes] "+&r"(passes)                                                  \
                         : [start] "r"(sweep->start), [all_steps] "r"(sweep->steps), [gap] "r"(sweep->gap), \
                           [stride] "r"(sweep->stride), [out] "r"(last_step)                       \
                         : CHANGED);                                                               \
    }

#if defined(__aarch64__)
FLOP_KERNEL(scalar_doubles, "ldr d", "str d", "fmadd d\\r, d0, d1, d\\r")
FLOP_KERNEL(scalar_floats, "ldr s", "str s", "fmadd s\\r, s0, s1, s\\r")
FLOP_KERNEL(neon_doubles, "ldr q", "str q", "fmla v\\r\\().2d, v0.2d, v1.2d")
FLOP_KERNEL(neon_floats, "ldr q", "str q", "fmla v\\r\\().4s, v0.4s, v1.4s")
LOAD_KERNEL(scalar_load, "d", "8", "str d")
LOAD_KERNEL(neon_load, "q", "16", "str q")
#else
FLOP_KERNEL(scalar_doubles, "fld f", "fsd f", "fmadd.d f\\r, f0, f1, f\\r")
FLOP_KERNEL(scalar_floats, "flw f", "fsw f", "fmadd.s f\\r, f0, f1, f\\r")
LOAD_KERNEL(scalar_load, "f", "8", "fsd f")
#endif
// clang-format on

size_t kernel_sets_find(struct kernel_set sets[MOST_KERNEL_SETS])
{
    size_t count = 0;
    sets[count++] = (struct kernel_set){"scalar", 8, FUSED_FLOPS, scalar_doubles, scalar_floats, scalar_load};
#if defined(__aarch64__)
    sets[count++] = (struct kernel_set){"NEON", 16, FUSED_FLOPS, neon_doubles, neon_floats, neon_load};
#endif
    return count;
}

#else

size_t kernel_sets_find(struct kernel_set sets[MOST_KERNEL_SETS])
{
    (void)sets;
    return 0;
}

#endif
// NOLINTEND(bugprone-macro-parentheses)
