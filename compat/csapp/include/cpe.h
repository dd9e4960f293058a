/* Cycles per element: the slope of the cycles that f(cnt) takes against cnt. */
#ifndef ERGMETER_CSAPP_CPE_H
#define ERGMETER_CSAPP_CPE_H

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Counts from bias * maxcnt to maxcnt: evenly spaced, or at random. */
typedef enum { UNI_SAMPLE, RAN_SAMPLE } sample_t;

/* find_cpe takes 100 random samples, with a bias of 0.3. `verbose` 1 prints the fit, and 2 the points too. */
#ifndef ERGMETER_CSAPP_CPE_INT
typedef void (*elem_fun_t)(long);
double find_cpe(elem_fun_t f, long maxcnt);
double find_cpe_full(elem_fun_t f, long maxcnt, long samples, FILE *data_file, sample_t smethod, double bias,
                     long verbose);
double measure_function(elem_fun_t f, long cnt);
#else
typedef void (*elem_fun_t)(int);
double find_cpe(elem_fun_t f, int maxcnt) __asm__("erg_csapp_find_cpe_int");
double find_cpe_full(elem_fun_t f, int maxcnt, int samples, FILE *data_file, sample_t smethod, double bias,
                     int verbose) __asm__("erg_csapp_find_cpe_full_int");
double measure_function(elem_fun_t f, int cnt) __asm__("erg_csapp_measure_function_int");
#endif

#ifdef __cplusplus
}
#endif

#endif
