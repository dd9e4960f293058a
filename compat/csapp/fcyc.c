/* fcyc.h, fsecs.h and ftimer.h: timing a function of one pointer. */
#include "layer.h"

#include <ergmeter/bench.h>
#include <fcyc.h>
#include <fsecs.h>
#include <ftimer.h>

enum { FSEC_CALLS = 8 };

OLD_NAME double fcyc(test_funct f, void *params)
{
    return erg_csapp_cycles((struct work){.run = f, .argument = params}, erg_csapp_settings);
}

OLD_NAME double fcyc_v(test_funct_v f, void *params[])
{
    return erg_csapp_cycles((struct work){.run = f, .argument = params}, erg_csapp_settings);
}

OLD_NAME double fsec(test_funct f, void *params)
{
    struct k_best settings = erg_csapp_settings;
    settings.min_calls = settings.min_calls ? settings.min_calls : FSEC_CALLS;
    return erg_csapp_seconds((struct work){.run = f, .argument = params}, settings);
}

OLD_NAME void init_fsecs(void)
{
    erg_csapp_hertz();
}

OLD_NAME double fsecs(fsecs_test_funct f, void *argp)
{
    return erg_csapp_seconds((struct work){.run = f, .argument = argp}, erg_csapp_settings);
}

static double mean_seconds(ftimer_test_funct f, void *argp, int n)
{
    if (n < 1)
        return erg_csapp_refuse("the number of calls to time is %d, and must be 1 or more", n);
    double start = erg_now();
    for (int i = 0; i < n; i++)
        f(argp);
    return (erg_now() - start) / n;
}

OLD_NAME double ftimer_itimer(ftimer_test_funct f, void *argp, int n)
{
    return mean_seconds(f, argp, n);
}

OLD_NAME double ftimer_gettod(ftimer_test_funct f, void *argp, int n)
{
    return mean_seconds(f, argp, n);
}

/* Programs' own headers pass these an int or a long. Read as an int, either arrives whole. */

OLD_NAME void set_fcyc_k(int k)
{
    erg_csapp_settings.k = k;
}

OLD_NAME void set_fcyc_epsilon(double epsilon)
{
    erg_csapp_settings.epsilon = epsilon;
}

OLD_NAME void set_fcyc_maxsamples(int maxsamples)
{
    erg_csapp_settings.max_samples = maxsamples;
}

OLD_NAME void set_fcyc_compensate(int compensate)
{
    erg_csapp_settings.compensate = compensate;
}

OLD_NAME void set_fcyc_clear_cache(int clear)
{
    erg_csapp_settings.clear_cache = clear;
}

OLD_NAME void set_fcyc_cache_size(int bytes)
{
    erg_csapp_settings.cache_bytes = bytes;
}

OLD_NAME void set_fcyc_min_ticks(int ticks)
{
    erg_csapp_settings.min_ticks = ticks;
}

OLD_NAME void set_fcyc_min_reps(int reps)
{
    erg_csapp_settings.min_calls = reps;
}

OLD_NAME void set_fcyc_cache_block(int bytes)
{
    (void)bytes;
}
