/* The cycles that a function takes: the least of its samples, once the K best agree. */
#ifndef ERGMETER_CSAPP_FCYC_H
#define ERGMETER_CSAPP_FCYC_H

#ifdef ERGMETER_CSAPP_HAS_FCYC
#error "fcyc.h, fcycmm.h and fcycbmm.h each have their own fcyc: include only one of them in a file"
#endif
#define ERGMETER_CSAPP_HAS_FCYC

/* What the argument points to: void, long in the book, int in the performance lab. */
#ifndef ERGMETER_CSAPP_FCYC_ARG
#define ERGMETER_CSAPP_FCYC_ARG void
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef void (*erg_csapp_fcyc_funct)(ERGMETER_CSAPP_FCYC_ARG *);
#ifndef ERGMETER_CSAPP_HAS_TEST_FUNCT
#define ERGMETER_CSAPP_HAS_TEST_FUNCT
typedef erg_csapp_fcyc_funct test_funct;
#endif

double fcyc(erg_csapp_fcyc_funct f, ERGMETER_CSAPP_FCYC_ARG *params);

#ifndef ERGMETER_CSAPP_NO_EXTRAS
typedef void (*test_funct_v)(void *);
double fcyc_v(test_funct_v f, void *params[]);
/* In seconds. */
double fsec(erg_csapp_fcyc_funct f, ERGMETER_CSAPP_FCYC_ARG *params);
#endif

/* Whether the K best samples of this thread's last measurement agreed. */
int erg_csapp_converged(void);

/* These hold for all threads, and also for fsecs.h and cpe.h. */
void set_fcyc_k(int k);                   /* 3 */
void set_fcyc_epsilon(double epsilon);    /* 0.01 */
void set_fcyc_maxsamples(int maxsamples); /* 20 */
void set_fcyc_compensate(int compensate); /* off */
void set_fcyc_clear_cache(int clear);     /* off */
void set_fcyc_cache_size(int bytes);      /* 0, for a size from the real caches */
void set_fcyc_cache_block(int bytes);     /* no effect: clearing reaches every line */
void set_fcyc_min_ticks(int ticks);       /* 1000: the nanoseconds that a sample lasts at least */
void set_fcyc_min_reps(int reps);         /* the fewest calls in a sample: 1, and 8 for fsec */

#ifdef __cplusplus
}
#endif

#endif
