/* fcyc2.h and the matrix headers, whose settings come with each call. */
#include "layer.h"

#include <fcyc2.h>
#include <stddef.h>

enum { MOUNTAIN_SAMPLES = 500 };
static const struct k_best USUAL = K_BEST_DEFAULTS;

struct call {
    test_funct f;
    int first, second;
};

static void run_call(void *argument)
{
    const struct call *call = argument;
    call->f(call->first, call->second);
}

double erg_csapp_fcyc_prepared(void (*run)(void *), void (*prepare)(void *), void *argument, int clear_cache,
                               int k, double epsilon, int maxsamples, int compensate)
{
    struct k_best settings = USUAL;
    settings.clear_cache = clear_cache;
    settings.k = k;
    settings.epsilon = epsilon;
    settings.max_samples = maxsamples;
    settings.compensate = compensate;
    return erg_csapp_cycles((struct work){run, argument, prepare}, settings);
}

static double measure(struct call call, int clear_cache, int k, double epsilon, int maxsamples,
                      int compensate)
{
    run_call(&call); /* the warm-up comes before any clearing */
    return erg_csapp_fcyc_prepared(run_call, NULL, &call, clear_cache, k, epsilon, maxsamples, compensate);
}

OLD_NAME double fcyc2(test_funct f, int param1, int param2, int clear_cache)
{
    return measure((struct call){f, param1, param2}, clear_cache, USUAL.k, USUAL.epsilon, MOUNTAIN_SAMPLES,
                   0);
}

OLD_NAME double fcyc2_tod(test_funct f, int param1, int param2, int clear_cache)
{
    return measure((struct call){f, param1, param2}, clear_cache, USUAL.k, USUAL.epsilon, USUAL.max_samples,
                   0);
}

OLD_NAME double fcyc2_full(test_funct f, int param1, int param2, int clear_cache, int k, double epsilon,
                           int maxsamples, int compensate)
{
    return measure((struct call){f, param1, param2}, clear_cache, k, epsilon, maxsamples, compensate);
}

OLD_NAME double fcyc2_full_tod(test_funct f, int param1, int param2, int clear_cache, int k, double epsilon,
                               int maxsamples, int compensate)
{
    return measure((struct call){f, param1, param2}, clear_cache, k, epsilon, maxsamples, compensate);
}
