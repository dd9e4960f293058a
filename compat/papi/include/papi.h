/*
 * PAPI's counter calls and high-level regions, on ergmeter: pkg-config's ergmeter-papi.
 *
 * Functions that return int give PAPI_OK or a negative PAPI error, unless noted. PAPI_strerror and
 * PAPI_perror then add the cause and the remedy. Counters belong to the calling thread, and count user mode.
 */
#ifndef ERGMETER_PAPI_H
#define ERGMETER_PAPI_H

#include "papiStdEventDefs.h"

/* Programs rely on PAPI's header for these. */
#include <limits.h>
#include <signal.h>
#include <sys/types.h>

#define PAPI_VERSION_NUMBER(a, b, c, d) ((a) << 24 | (b) << 16 | (c) << 8 | (d))
#define PAPI_VERSION_MAJOR(version) ((version) >> 24 & 0xff)
#define PAPI_VERSION_MINOR(version) ((version) >> 16 & 0xff)
#define PAPI_VERSION_REVISION(version) ((version) >> 8 & 0xff)
#define PAPI_VERSION_INCREMENT(version) (0xff & (version))
/* The last PAPI with the counter calls, so that programs that test the version use them. */
#define PAPI_VERSION PAPI_VERSION_NUMBER(5, 7, 0, 0)
#define PAPI_VER_CURRENT PAPI_VERSION

#define PAPI_OK 0
#define PAPI_EINVAL (-1)
#define PAPI_ENOMEM (-2)
#define PAPI_ESYS (-3)
#define PAPI_ECMP (-4)
#define PAPI_ECLOST (-5)
#define PAPI_EBUG (-6)
#define PAPI_ENOEVNT (-7)
#define PAPI_ECNFLCT (-8)
#define PAPI_ENOTRUN (-9)
#define PAPI_EISRUN (-10)
#define PAPI_ENOEVST (-11)
#define PAPI_ENOTPRESET (-12)
#define PAPI_ENOCNTR (-13)
#define PAPI_EMISC (-14)
#define PAPI_EPERM (-15)
#define PAPI_ENOINIT (-16)
#define PAPI_ENOCMP (-17)
#define PAPI_ENOSUPP (-18)
#define PAPI_ENOIMPL (-19)
#define PAPI_EBUF (-20)
#define PAPI_EINVAL_DOM (-21)
#define PAPI_EATTR (-22)
#define PAPI_ECOUNT (-23)
#define PAPI_ECOMBO (-24)
#define PAPI_ECMP_DISABLED (-25)
#define PAPI_ESBSTR PAPI_ECMP

#define PAPI_NULL (-1)
#define PAPI_NOT_INITED 0
#define PAPI_LOW_LEVEL_INITED 1
#define PAPI_HIGH_LEVEL_INITED 2
#define PAPI_MIN_STR_LEN 64
#define PAPI_MAX_STR_LEN 128
#define PAPI_2MAX_STR_LEN 256
#define PAPI_HUGE_STR_LEN 1024

#define long_long long long
#define u_long_long unsigned long long

/* The linker sees erg_papi_NAME, so another part of the program may use the real PAPI. */
#define ERG_PAPI(name) __asm__("erg_papi_" #name)

#ifdef __cplusplus
extern "C" {
#endif

/* Returns the version, which must be PAPI_VER_CURRENT. No other call needs it first. */
int PAPI_library_init(int version) ERG_PAPI(library_init);
/* Returns one of PAPI_*_INITED. */
int PAPI_is_initialized(void) ERG_PAPI(is_initialized);
/* Also stops the calling thread's counters. Other threads' stop when they exit. */
void PAPI_shutdown(void) ERG_PAPI(shutdown);
/* Threads need no setting up. PAPI_thread_id returns what `id` does. */
int PAPI_thread_init(unsigned long (*id)(void)) ERG_PAPI(thread_init);
unsigned long PAPI_thread_id(void) ERG_PAPI(thread_id);
int PAPI_register_thread(void) ERG_PAPI(register_thread);
int PAPI_unregister_thread(void) ERG_PAPI(unregister_thread);

/* NULL for a code that is not PAPI's. The text is valid until this thread's next failure. */
char *PAPI_strerror(int error) ERG_PAPI(strerror);
/* Prints this thread's last failure on standard error, after `prefix`. */
void PAPI_perror(const char *prefix) ERG_PAPI(perror);

/* PAPI_OK if this machine can count the event. */
int PAPI_query_event(int code) ERG_PAPI(query_event);
int PAPI_query_named_event(const char *name) ERG_PAPI(query_named_event);
/* Takes a preset's name, or that of any ergmeter channel that is a count or a time. */
int PAPI_event_name_to_code(const char *name, int *code) ERG_PAPI(event_name_to_code);
/* `name` has room for PAPI_MAX_STR_LEN bytes. */
int PAPI_event_code_to_name(int code, char *name) ERG_PAPI(event_code_to_name);

/* These two return how many general hardware counters are free; with none, PAPI_perror says why. */
int PAPI_num_counters(void) ERG_PAPI(num_counters);
int PAPI_num_hwctrs(void) ERG_PAPI(num_hwctrs);
int PAPI_start_counters(const int *events, int count) ERG_PAPI(start_counters);
/* These two store or add the counts, and go on from zero. A count that could not be had is -1. */
int PAPI_read_counters(long long *values, int count) ERG_PAPI(read_counters);
int PAPI_accum_counters(long long *values, int count) ERG_PAPI(accum_counters);
/* `values` may be NULL, to stop without reading. */
int PAPI_stop_counters(long long *values, int count) ERG_PAPI(stop_counters);

/*
 * The first call starts counting. Later ones give seconds and the total since the first call, and the rate
 * since the last: millions for each second of CPU time, or instructions for each cycle. PAPI_stop_counters
 * ends them.
 */
int PAPI_flops(float *real_time, float *cpu_time, long long *total, float *rate) ERG_PAPI(flops);
int PAPI_flips(float *real_time, float *cpu_time, long long *total, float *rate) ERG_PAPI(flips);
int PAPI_ipc(float *real_time, float *cpu_time, long long *total, float *rate) ERG_PAPI(ipc);

/* "real" is steady time, and "virt" the calling thread's CPU time. Their cycles tick at a fixed rate. */
long long PAPI_get_real_nsec(void) ERG_PAPI(get_real_nsec);
long long PAPI_get_real_usec(void) ERG_PAPI(get_real_usec);
long long PAPI_get_real_cyc(void) ERG_PAPI(get_real_cyc);
long long PAPI_get_virt_nsec(void) ERG_PAPI(get_virt_nsec);
long long PAPI_get_virt_usec(void) ERG_PAPI(get_virt_usec);
long long PAPI_get_virt_cyc(void) ERG_PAPI(get_virt_cyc);

/* ergmeter's regions, of the events in PAPI_EVENTS. Their table goes to standard error at exit. */
int PAPI_hl_region_begin(const char *name) ERG_PAPI(hl_region_begin);
int PAPI_hl_region_end(const char *name) ERG_PAPI(hl_region_end);

#ifdef __cplusplus
}
#endif

#endif
