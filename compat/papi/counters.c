/* The counter calls and the rate calls, which share one meter for each thread. */
#include "layer.h"

#include <math.h>
#include <pthread.h>
#include <unistd.h>

enum { MOST_EVENTS = 64, NO_COUNT = -1 };

enum use { IDLE, COUNTERS, FLOPS, FLIPS, IPC };

struct counters {
    enum use use;
    erg_meter *meter;
    pid_t process;
    const char *names[MOST_EVENTS];
    int count;
    int refused; /* how many events the last start asked for, if it failed */
    /* For the rate calls; times are in nanoseconds. */
    long long total, first_real, first_cpu, last_cpu;
};

static _Thread_local struct counters own;
static _Thread_local bool gave_no_count;
static pthread_key_t exit_key;
static bool has_exit_key;

void erg_papi_close_counters(void)
{
    erg_meter_close(own.meter);
    own = (struct counters){IDLE};
}

static void leave_thread(void *unused)
{
    (void)unused;
    erg_papi_close_counters();
}

static void create_exit_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, leave_thread) == 0;
}

/* This code may be in a plug-in that is unloaded before the threads exit. */
__attribute__((destructor)) static void delete_exit_key(void)
{
    if (has_exit_key)
        pthread_key_delete(exit_key);
}

/* A forked child starts with no counters. */
static enum use current_use(void)
{
    if (own.use != IDLE && own.process != getpid())
        erg_papi_close_counters();
    return own.use;
}

static int open_events(const int *events, int count, enum use use)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_exit_key);
    erg_papi_use_high_level();
    int result = count > MOST_EVENTS ? erg_papi_fail(PAPI_ECOUNT, "the limit is %d", MOST_EVENTS) : PAPI_OK;
    for (int i = 0; i < count && result == PAPI_OK; i++)
        result = erg_papi_event_name(events[i], &own.names[i]);
    if (result == PAPI_OK)
        result = erg_papi_open(&own.meter, own.names, count);
    own.refused = result < 0 && use == COUNTERS ? count : 0;
    if (result < 0)
        return result;
    if (has_exit_key)
        pthread_setspecific(exit_key, &own);
    own.use = use;
    own.count = count;
    own.process = getpid();
    return PAPI_OK;
}

/* The last step of each call, so that little of the call is counted. */
static int count_from_zero(int result)
{
    if (erg_meter_start(own.meter) == 0)
        return result;
    result = erg_papi_fail(PAPI_ESYS, "%s", erg_error());
    erg_papi_close_counters();
    return result;
}

static int fail_in_use(void)
{
    return erg_papi_fail(PAPI_EINVAL, "this thread's counters are in use: call PAPI_stop_counters first");
}

int PAPI_start_counters(const int *events, int count)
{
    if (!events || count <= 0)
        return erg_papi_fail(PAPI_EINVAL, "PAPI_start_counters needs at least one event");
    if (current_use() != IDLE)
        return fail_in_use();
    int result = open_events(events, count, COUNTERS);
    return result < 0 ? result : count_from_zero(PAPI_OK);
}

static long long no_count(void)
{
    gave_no_count = true;
    return NO_COUNT;
}

/* Many programs ignore errors, and would go on to print the zeros that they began with. */
static int fail_not_started(int error, long long *values, int count)
{
    for (int i = 0; values && i < count && i < own.refused; i++)
        values[i] = no_count();
    return erg_papi_fail(error, own.refused ? "PAPI_start_counters failed"
                                            : "call PAPI_start_counters first, on this thread");
}

enum step { READ, ACCUMULATE, STOP };

/* Adding to a sum that lacks a stretch would make it look whole again. */
static int check_sums(const long long *values)
{
    for (int i = 0; gave_no_count && i < own.count; i++)
        if (values[i] == NO_COUNT)
            return erg_papi_fail(PAPI_ECLOST, "an earlier part of this sum could not be counted");
    return PAPI_OK;
}

static int take_counts(long long *values, int count, enum step step)
{
    if (current_use() != COUNTERS)
        return fail_not_started(step == STOP ? PAPI_ENOTRUN : PAPI_EINVAL, values, count);
    if (!values || count < own.count)
        return erg_papi_fail(PAPI_EINVAL, "the values need room for %d counts", own.count);
    long long counts[MOST_EVENTS];
    int result = erg_papi_collect(own.meter, own.names, own.count, counts);
    if (result == PAPI_OK && step == ACCUMULATE)
        result = check_sums(values);
    for (int i = 0; i < own.count; i++)
        values[i] = result < 0 ? no_count() : counts[i] + (step == ACCUMULATE ? values[i] : 0);
    if (step != STOP)
        return count_from_zero(result);
    erg_papi_close_counters();
    return result;
}

int PAPI_read_counters(long long *values, int count)
{
    return take_counts(values, count, READ);
}

int PAPI_accum_counters(long long *values, int count)
{
    return take_counts(values, count, ACCUMULATE);
}

int PAPI_stop_counters(long long *values, int count)
{
    enum use use = current_use();
    if (use == IDLE || (use == COUNTERS && values))
        return take_counts(values, count, STOP);
    erg_papi_close_counters();
    return PAPI_OK;
}

struct rate {
    float real_time, cpu_time, rate;
    long long total;
};

static int start_rate(enum use use, struct rate *rate)
{
    int events[] = {use == IPC ? PAPI_TOT_INS : use == FLOPS ? PAPI_FP_OPS : PAPI_FP_INS, PAPI_TOT_CYC};
    int result = open_events(events, use == IPC ? 2 : 1, use);
    if (result < 0)
        return result;
    *rate = (struct rate){0};
    own.first_real = PAPI_get_real_nsec();
    own.first_cpu = own.last_cpu = PAPI_get_virt_nsec();
    return count_from_zero(PAPI_OK);
}

static int read_rate(struct rate *rate)
{
    long long counts[2];
    int result = erg_papi_collect(own.meter, own.names, own.count, counts);
    if (result < 0) {
        /* The total would lack this stretch from now on. */
        erg_papi_close_counters();
        return result;
    }
    long long cpu = PAPI_get_virt_nsec();
    double per = own.use == IPC ? (double)counts[1] : (double)(cpu - own.last_cpu) / 1e3;
    own.total += counts[0];
    own.last_cpu = cpu;
    *rate = (struct rate){.real_time = (double)(PAPI_get_real_nsec() - own.first_real) / 1e9,
                          .cpu_time = (double)(cpu - own.first_cpu) / 1e9,
                          .rate = per > 0 ? (double)counts[0] / per : NAN,
                          .total = own.total};
    return count_from_zero(PAPI_OK);
}

static int take_rate(enum use use, float *real_time, float *cpu_time, long long *total, float *rate)
{
    if (!real_time || !cpu_time || !total || !rate)
        return erg_papi_fail(PAPI_EINVAL, "a place for a result is NULL");
    enum use current = current_use();
    struct rate taken = {NAN, NAN, NAN, NO_COUNT};
    int result = current == IDLE  ? start_rate(use, &taken)
                 : current == use ? read_rate(&taken)
                                  : fail_in_use();
    *real_time = taken.real_time;
    *cpu_time = taken.cpu_time;
    *total = taken.total;
    *rate = taken.rate;
    return result;
}

int PAPI_flops(float *real_time, float *cpu_time, long long *total, float *rate)
{
    return take_rate(FLOPS, real_time, cpu_time, total, rate);
}

int PAPI_flips(float *real_time, float *cpu_time, long long *total, float *rate)
{
    return take_rate(FLIPS, real_time, cpu_time, total, rate);
}

int PAPI_ipc(float *real_time, float *cpu_time, long long *total, float *rate)
{
    return take_rate(IPC, real_time, cpu_time, total, rate);
}
