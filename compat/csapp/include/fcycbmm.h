/*
 * The cycles that a blocked matrix product takes.
 * The program defines the type `array` before this header, and ga, gb, gc and reset anywhere.
 */
#ifndef ERGMETER_CSAPP_FCYCBMM_H
#define ERGMETER_CSAPP_FCYCBMM_H

#include "erg_csapp_matrices.h"

typedef void (*erg_csapp_matrix_funct)(array, array, array, int, int);
#ifndef ERGMETER_CSAPP_HAS_TEST_FUNCT
#define ERGMETER_CSAPP_HAS_TEST_FUNCT
typedef erg_csapp_matrix_funct test_funct;
#endif

struct erg_csapp_matrix_call {
    int n; /* first, for erg_csapp_reset */
    int bsize;
    erg_csapp_matrix_funct f;
};

static __inline__ void erg_csapp_multiply(void *argument)
{
    struct erg_csapp_matrix_call *call = (struct erg_csapp_matrix_call *)argument;
    call->f(ga, gb, gc, call->n, call->bsize);
}

static __inline__ double fcyc_full(erg_csapp_matrix_funct f, int n, int bsize, int clear_cache, int k,
                                   double epsilon, int maxsamples, int compensate)
{
    struct erg_csapp_matrix_call call;
    call.n = n;
    call.bsize = bsize;
    call.f = f;
    return erg_csapp_fcyc_prepared(erg_csapp_multiply, erg_csapp_reset, &call, clear_cache, k, epsilon,
                                   maxsamples, compensate);
}

static __inline__ double fcyc(erg_csapp_matrix_funct f, int n, int bsize, int clear_cache)
{
    return fcyc_full(f, n, bsize, clear_cache, 3, 0.01, 20, 0);
}

#endif
