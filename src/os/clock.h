/* Time: the monotonic clock, and the cheaper "ticks" that region edges read. */
#pragma once

#include "base/util.h"

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* Ticks come from the CPU's counter; otherwise they are the monotonic clock's nanoseconds. */
extern bool ticks_from_counter __attribute__((visibility("hidden")));

/* One moment on both clocks. Two of them give the rate of ticks. */
struct clock_anchor {
    uint64_t ticks, ns;
};

/* Chooses the source of ticks. Call it before the functions below; later calls cost nothing. */
void clock_init(void);
/* Such as "tsc" or "monotonic". */
const char *clock_name(void);

uint64_t clock_ns(void);
double clock_seconds(void);
/* The calling thread's CPU time. */
double clock_thread_seconds(void);
/* The monotonic clock as of the kernel's last timer tick. */
uint64_t clock_coarse_ns(void);
/* The step that the kernel states for a clock, in seconds; NaN if it has no such clock. */
double clock_stated_step(clockid_t clock);
/* Since 1970. */
double clock_calendar(void);
struct timespec clock_timespec(double seconds);
void clock_sleep(double seconds);

struct clock_anchor clock_anchor_now(void);
/* Good to about 0.3%, from a short calibration. */
double clock_rough_tick_seconds(void);
/* Converts any span since `anchor` to within tens of nanoseconds of the monotonic clock. */
double clock_tick_seconds_since(struct clock_anchor anchor);

/* The CPU's constant-rate counter, whether or not ticks use it; 0 on other architectures. */
static ALWAYS_INLINE uint64_t clock_counter(void)
{
    uint64_t count = 0;
#if defined(__x86_64__)
    count = __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
#elif defined(__riscv) && __riscv_xlen == 64
    __asm__ volatile("rdtime %0" : "=r"(count));
#endif
    return count;
}

static ALWAYS_INLINE uint64_t clock_ticks(void)
{
    return LIKELY(ticks_from_counter) ? clock_counter() : clock_ns();
}
