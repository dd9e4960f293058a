/* Micro-benchmarks. As in ergmeter.h, functions that return int give 0 or a negative errno. */
#ifndef ERGMETER_BENCH_H
#define ERGMETER_BENCH_H

#include <ergmeter.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Timing by hand. Any thread may call these. ---- */

/*
 * Seconds on the steady clock that all threads and processes share. Earlier instructions finish before it is
 * read, and later ones start after.
 */
ERG_API double erg_now(void);

/*
 * The rate at which this thread's core runs just now, boost included, by timing a chain of dependent adds.
 * Takes about a millisecond.
 */
ERG_API int erg_core_frequency(double *hertz);

/*
 * Pushes data out of the caches of this thread's CPU by reading `bytes` of other memory; 0 takes the size
 * from the real caches. That memory is kept for the next call.
 */
ERG_API int erg_evict_caches(size_t bytes);

/* Keeps this thread, and those that it starts later, on one CPU; -1 for the one that it is on. */
ERG_API int erg_pin_thread(int cpu);

#ifdef __cplusplus
}
#endif

#endif
