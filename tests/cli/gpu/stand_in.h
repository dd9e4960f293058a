/*
 * What the stand-in libraries share. GPUS describes each GPU as words of KEY=VALUE, with ; between GPUs.
 * Times count from the library's start. Calls that a test looks for are appended to the file GPU_LOG.
 */
#pragma once

#include <errno.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SAME_SIZE(ours, theirs) _Static_assert(sizeof(ours) == sizeof(theirs), #ours " has the wrong size");
#define SAME_MEMBER(ours, our_member, theirs, their_member)                                   \
    _Static_assert(offsetof(ours, our_member) == offsetof(theirs, their_member) &&            \
                       __builtin_types_compatible_p(__typeof__(((ours *)0)->our_member),      \
                                                    __typeof__(((theirs *)0)->their_member)), \
                   #ours "." #our_member " is wrong");
#define SAME_FUNCTION(member, symbol, optional, ...)                                        \
    _Static_assert(__builtin_types_compatible_p(__typeof__(symbol), unsigned(__VA_ARGS__)), \
                   #symbol " has the wrong signature");

static inline const char *setting(size_t gpu, const char *key)
{
    const char *at = getenv("GPUS");
    for (size_t here = 0; at && *at; at++) {
        here += *at == ';';
        if (here == gpu && *at == ' ' && strncmp(at + 1, key, strlen(key)) == 0 && at[1 + strlen(key)] == '=')
            return at + strlen(key) + 2;
    }
    return NULL;
}

static inline double number(size_t gpu, const char *key, double otherwise)
{
    return setting(gpu, key) ? strtod(setting(gpu, key), NULL) : otherwise;
}

static inline unsigned gpu_count(void)
{
    unsigned count = 0;
    while (setting(count, "watts"))
        count++;
    return count;
}

static inline double age(void)
{
    static double started;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    double now = (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
    started = started > 0 ? started : now;
    return now - started;
}

static inline bool is_lost(size_t gpu)
{
    return age() >= number(gpu, "lost", INFINITY) && age() < number(gpu, "found", INFINITY);
}

static inline double counted_joules(size_t gpu, double usual_step)
{
    double step = number(gpu, "step", usual_step);
    double seconds = floor(fmin(age(), number(gpu, "frozen", INFINITY)) / step) * step;
    return number(gpu, "joules", 1e7) + seconds * number(gpu, "counted", number(gpu, "watts", 0));
}

static inline void log_call(const char *call)
{
    const char *path = getenv("GPU_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (log) {
        fprintf(log, "%s %s\n", program_invocation_short_name, call);
        fclose(log);
    }
}
