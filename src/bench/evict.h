/* Cold caches. erg_evict_caches() does the work. */
#pragma once

#include <stddef.h>

/* What erg_evict_caches(0) reads on this CPU. */
size_t evict_bytes(int cpu);
