/*
 * The cycles that a matrix product takes.
 * The program defines the type `array` before this header, and ga, gb, gc and reset anywhere.
 */
#ifndef ERGMETER_CSAPP_FCYCMM_H
#define ERGMETER_CSAPP_FCYCMM_H

#include "erg_csapp_matrices.h"

typedef void (*erg_csapp_matrix_funct)(array, array, array, int);
#ifndef ERGMETER_CSAPP_HAS_TEST_FUNCT
#define ERGMETER_CSAPP_HAS_TEST_FUNCT
typedef erg_csapp_matrix_funct test_funct;
#endif

struct erg_csapp_matrix_call {
    int n; /* first, for erg_csapp_reset */
    erg_csapp_matrix_funct f;
};

static __inline__ void erg_csapp_multiply(void *argument)
{
    struct erg_csapp_matrix_call *call = (struct erg_csapp_matrix_call *)argument;
    call->f(ga, gb, gc, call->n);
}

static __inline__ double fcyc_full(erg_csapp_matrix_funct f, int n, int clear_cache, int k, double epsilon,
                                   int maxsamples, int compensate)
{
    struct erg_csapp_matrix_call call;
    call.n = n;
    call.f = f;
    return erg_csapp_fcyc_prepared(erg_csapp_multiply, erg_csapp_reset, &call, clear_cache, k, epsilon,
                                   maxsamples, compensate);
}

static __inline__ double fcyc(erg_csapp_matrix_funct f, int n, int clear_cache)
{
    return fcyc_full(f, n, clear_cache, 3, 0.01, 20, 0);
}

#endif
