/* The K-best scheme behind every variant of fcyc. */
#include "layer.h"

#include <erg_csapp_samples.h>
#include <ergmeter/bench.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

enum { LARGEST_K = 256, MOST_CALLS = 1 << 26, EMPTY_SAMPLES = 50, EMPTY_CALLS = 32 };
static const double ERROR_OF_TOO_FEW = 1000;

struct k_best erg_csapp_settings = K_BEST_DEFAULTS;

/* Seconds a call, with the cost of reading the clock still in them. */
static _Thread_local struct {
    double least[LARGEST_K];
    int count;
    bool converged;
} samples;

static double clock_cost;
static atomic_long measurements, unconverged;

static void add_sample(double seconds)
{
    int at = samples.count < LARGEST_K ? samples.count : LARGEST_K - 1;
    if (samples.count++ >= LARGEST_K && seconds >= samples.least[at])
        return;
    for (; at > 0 && samples.least[at - 1] > seconds; at--)
        samples.least[at] = samples.least[at - 1];
    samples.least[at] = seconds;
}

static bool has_sample(int k)
{
    return k >= 1 && k <= samples.count && k <= LARGEST_K;
}

static bool best_agree(int k, double epsilon)
{
    return has_sample(k) && samples.least[k - 1] <= (1 + epsilon) * samples.least[0];
}

/* Each call is timed alone. Back to back they would overlap in the core, and seem quicker than any one is. */
static __attribute__((noinline)) double time_calls(const struct work *work, const struct k_best *settings,
                                                   int calls)
{
    double total = 0;
    for (int i = 0; i < calls; i++) {
        if (work->prepare)
            work->prepare(work->argument);
        if (settings->clear_cache) {
            if (erg_evict_caches(settings->cache_bytes) != 0)
                return erg_csapp_refuse("%s", erg_error());
            erg_now(); /* the clock's own code and data went out with the rest */
        }
        double user_start = settings->compensate ? erg_csapp_compensation_start() : 0;
        double start = erg_now();
        work->run(work->argument);
        total += erg_now() - start;
        if (settings->compensate)
            total -= erg_csapp_compensation(user_start);
    }
    return total;
}

static void do_nothing(void *argument)
{
    (void)argument;
}

static void forget_measurements(void)
{
    measurements = unconverged = 0;
}

static void set_up(void)
{
    void (*volatile opaque)(void *) = do_nothing;
    struct work empty = {.run = opaque};
    struct k_best plain = K_BEST_DEFAULTS;
    erg_csapp_hertz();
    clock_cost = INFINITY;
    for (int i = 0; i < EMPTY_SAMPLES; i++)
        clock_cost = fmin(clock_cost, time_calls(&empty, &plain, EMPTY_CALLS) / EMPTY_CALLS);
    pthread_atfork(NULL, NULL, forget_measurements);
}

/* At exit, so that it does not break into the program's tables. */
static __attribute__((destructor)) void report_unconverged(void)
{
    if (unconverged)
        erg_csapp_refuse("%ld of %ld measurements did not converge, and gave their least sample",
                         (long)unconverged, (long)measurements);
}

/* At least a cycle, because programs divide by it. */
static double least_seconds(void)
{
    return samples.count ? fmax(samples.least[0] - clock_cost, 1 / erg_csapp_hertz()) : NAN;
}

static double take_samples(const struct work *work, const struct k_best *settings)
{
    /* Clearing takes milliseconds, so a cold sample is one call. */
    bool repeats = !settings->clear_cache;
    int calls = repeats && settings->min_calls > 1 ? settings->min_calls : 1;
    while (!samples.converged && samples.count < settings->max_samples) {
        double total = time_calls(work, settings, calls);
        if (isnan(total)) {
            samples.count = 0;
            return NAN;
        }
        if (repeats && total < settings->min_ticks * 1e-9 && calls < MOST_CALLS) {
            calls *= 2;
            continue;
        }
        add_sample(total / calls);
        samples.converged = best_agree(settings->k, settings->epsilon);
    }
    if (!settings->is_point_of_fit) {
        measurements++;
        unconverged += !samples.converged;
    }
    return least_seconds();
}

double erg_csapp_seconds(struct work work, struct k_best settings)
{
    samples.count = 0;
    samples.converged = false;
    if (settings.k < 1 || settings.k > LARGEST_K)
        return erg_csapp_refuse("K is %d, and must be from 1 to %d", settings.k, LARGEST_K);
    if (!(settings.epsilon >= 0))
        return erg_csapp_refuse("epsilon is %g, and must be 0 or more", settings.epsilon);
    if (settings.max_samples < 1)
        return erg_csapp_refuse("maxsamples is %d, and must be 1 or more", settings.max_samples);
    if (settings.clear_cache && settings.cache_bytes < 0)
        return erg_csapp_refuse("the cache size is %d, and must be from 0 to 2 GiB", settings.cache_bytes);
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    return take_samples(&work, &settings);
}

double erg_csapp_cycles(struct work work, struct k_best settings)
{
    return erg_csapp_seconds(work, settings) * erg_csapp_hertz();
}

int erg_csapp_converged(void)
{
    return samples.converged;
}

OLD_NAME double get_min(void)
{
    return least_seconds() * erg_csapp_hertz();
}

OLD_NAME double err(int k)
{
    return has_sample(k) ? samples.least[k - 1] / samples.least[0] - 1 : ERROR_OF_TOO_FEW;
}

OLD_NAME int has_converged(int k, double epsilon, int maxsamples)
{
    if (best_agree(k, epsilon))
        return samples.count;
    return samples.count >= maxsamples ? -1 : 0;
}
