#include "os/clock.h"

#include "os/sysfs.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if defined(__x86_64__)
#define COUNTER_NAME "tsc"
#elif defined(__aarch64__)
#define COUNTER_NAME "arch_sys_counter"
#elif defined(__riscv) && __riscv_xlen == 64
#define COUNTER_NAME "riscv_clocksource"
#else
#define COUNTER_NAME "none"
#endif

enum { CALIBRATION_NS = 20000 };

bool ticks_from_counter;
static double rough_tick_seconds = 1e-9;

/* The kernel watches the counter for drift and skew between CPUs, and keeps time by it only while it is
 * sound. */
static bool kernel_trusts_counter(void)
{
    /* Clocks stay real under a sysroot. */
    int fd = open("/sys/devices/system/clocksource/clocksource0/current_clocksource", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    char name[32];
    sys_reread_text(fd, name, sizeof(name));
    close(fd);
    return strcmp(name, COUNTER_NAME) == 0;
}

static void choose_ticks(void)
{
    const char *wanted = secure_getenv("ERGMETER_CLOCK");
    if ((wanted && strcmp(wanted, "monotonic") == 0) || !kernel_trusts_counter())
        return;
    ticks_from_counter = true;
    struct clock_anchor start = clock_anchor_now();
    while (clock_ns() - start.ns < CALIBRATION_NS)
        continue;
    rough_tick_seconds = clock_tick_seconds_since(start);
}

void clock_init(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_ticks);
}

const char *clock_name(void)
{
    return ticks_from_counter ? COUNTER_NAME : "monotonic";
}

uint64_t clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

double clock_seconds(void)
{
    return (double)clock_ns() * 1e-9;
}

double clock_thread_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

uint64_t clock_coarse_ns(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

double clock_stated_step(clockid_t clock)
{
    struct timespec step;
    return clock_getres(clock, &step) == 0 ? (double)step.tv_sec + (double)step.tv_nsec * 1e-9 : NAN;
}

double clock_calendar(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

struct timespec clock_timespec(double seconds)
{
    uint64_t ns = seconds > 0 ? (uint64_t)(seconds * 1e9) : 0;
    return (struct timespec){.tv_sec = (time_t)(ns / 1000000000), .tv_nsec = (long)(ns % 1000000000)};
}

void clock_sleep(double seconds)
{
    struct timespec left = clock_timespec(seconds);
    while (nanosleep(&left, &left) < 0 && errno == EINTR)
        continue;
}

struct clock_anchor clock_anchor_now(void)
{
    /* The tightest of a few tries, so that an interrupt cannot come between the two clocks. */
    struct clock_anchor best = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int i = 0; i < 4; i++) {
        uint64_t before = clock_ticks();
        uint64_t ns = clock_ns();
        uint64_t width = clock_ticks() - before;
        if (width < narrowest) {
            narrowest = width;
            best = (struct clock_anchor){before + width / 2, ns};
        }
    }
    return best;
}

double clock_rough_tick_seconds(void)
{
    return rough_tick_seconds;
}

double clock_tick_seconds_since(struct clock_anchor anchor)
{
    struct clock_anchor now = clock_anchor_now();
    if (!ticks_from_counter || now.ticks <= anchor.ticks || now.ns < anchor.ns + CALIBRATION_NS / 2)
        return rough_tick_seconds;
    return (double)(now.ns - anchor.ns) * 1e-9 / (double)(now.ticks - anchor.ticks);
}
