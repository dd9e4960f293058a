/* The cycles that a function of two integers takes, as in the memory mountain. */
#ifndef ERGMETER_CSAPP_FCYC2_H
#define ERGMETER_CSAPP_FCYC2_H

#include "erg_csapp_samples.h"

/* What the function returns: int or void. */
#ifndef ERGMETER_CSAPP_FCYC2_RESULT
#define ERGMETER_CSAPP_FCYC2_RESULT int
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef ERGMETER_CSAPP_FCYC2_RESULT (*erg_csapp_fcyc2_funct)(int, int);
#ifndef ERGMETER_CSAPP_HAS_TEST_FUNCT
#define ERGMETER_CSAPP_HAS_TEST_FUNCT
typedef erg_csapp_fcyc2_funct test_funct;
#endif

/* K is 3 and epsilon 0.01, with up to 500 samples. */
double fcyc2(erg_csapp_fcyc2_funct f, int param1, int param2, int clear_cache);
double fcyc2_full(erg_csapp_fcyc2_funct f, int param1, int param2, int clear_cache, int k, double epsilon,
                  int maxsamples, int compensate);

/* On the same clock, with up to 20 samples. */
double fcyc2_tod(erg_csapp_fcyc2_funct f, int param1, int param2, int clear_cache);
double fcyc2_full_tod(erg_csapp_fcyc2_funct f, int param1, int param2, int clear_cache, int k, double epsilon,
                      int maxsamples, int compensate);

#ifdef __cplusplus
}
#endif

#endif
