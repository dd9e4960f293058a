// Uses PAPI as the header-only wrappers of old course work do: it asks for four presets, counts two of them,
// discards a first read, and never stops.
#include <cstdlib>
#include <iostream>
#include <papi.h>

static int events[] = {PAPI_L1_TCM, PAPI_L2_TCM};
static long_long values[2];

inline void give_up(const char *why)
{
    std::cerr << why << std::endl;
    std::exit(1);
}

inline void papiSetup()
{
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT)
        give_up("wrong version");
    std::cout << PAPI_num_counters() << " counters" << std::endl;
    for (int event : {PAPI_TOT_INS, PAPI_FP_OPS, PAPI_L1_TCM, PAPI_L2_TCM})
        if (PAPI_query_event(event) != PAPI_OK)
            give_up("an event is missing");
    if (PAPI_start_counters(events, 2) != PAPI_OK)
        give_up("cannot start");
}

inline void papiStart()
{
    PAPI_read_counters(values, 2);
}

inline void papiFinish()
{
    PAPI_read_counters(values, 2);
}

int main()
{
    papiSetup();
    papiStart();
    papiFinish();
    std::cout << values[0] << ' ' << values[1] << std::endl;
}
