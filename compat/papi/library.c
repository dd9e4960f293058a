/* Setting up and shutting down, of which ergmeter itself needs little. */
#include "layer.h"

#include <stdatomic.h>

static atomic_int level = PAPI_NOT_INITED;
static unsigned long (*_Atomic thread_id)(void);

int PAPI_library_init(int version)
{
    if (version != PAPI_VER_CURRENT)
        return erg_papi_fail(PAPI_EINVAL, "PAPI_library_init takes PAPI_VER_CURRENT");
    erg_papi_calibrate();
    atomic_compare_exchange_strong(&level, &(int){PAPI_NOT_INITED}, PAPI_LOW_LEVEL_INITED);
    return version;
}

void erg_papi_use_high_level(void)
{
    erg_papi_calibrate();
    level = PAPI_HIGH_LEVEL_INITED;
}

int PAPI_is_initialized(void)
{
    return level;
}

void PAPI_shutdown(void)
{
    erg_papi_close_counters();
    level = PAPI_NOT_INITED;
    thread_id = NULL;
}

int PAPI_thread_init(unsigned long (*id)(void))
{
    thread_id = id;
    return PAPI_OK;
}

unsigned long PAPI_thread_id(void)
{
    unsigned long (*id)(void) = thread_id;
    return id ? id()
              : (unsigned long)erg_papi_fail(PAPI_EMISC, "call PAPI_thread_init before PAPI_thread_id");
}

int PAPI_register_thread(void)
{
    return PAPI_OK;
}

int PAPI_unregister_thread(void)
{
    erg_papi_close_counters();
    return PAPI_OK;
}

int PAPI_num_hwctrs(void)
{
    int count = 0;
    if (erg_hardware_counters(&count) < 0)
        erg_papi_fail(PAPI_ENOCNTR, "%s", erg_error());
    return count;
}

int PAPI_num_counters(void)
{
    erg_papi_use_high_level();
    return PAPI_num_hwctrs();
}
