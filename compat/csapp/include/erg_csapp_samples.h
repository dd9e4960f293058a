/* What fcyc2.h, fcycmm.h and fcycbmm.h share. These describe the calling thread's last measurement. */
#ifndef ERGMETER_CSAPP_SAMPLES_H
#define ERGMETER_CSAPP_SAMPLES_H

#ifdef __cplusplus
extern "C" {
#endif

double get_min(void);
/* How far the k-th best sample lies above the best, as a fraction. The C library has an err of its own. */
double err(int k) __asm__("erg_csapp_err");
/* The number of samples if the k best agree; if not, -1 after maxsamples of them, and otherwise 0. */
int has_converged(int k, double epsilon, int maxsamples);
int erg_csapp_converged(void);

/* For the matrix headers: `prepare` runs before each call of `run`, outside the measurement. */
double erg_csapp_fcyc_prepared(void (*run)(void *), void (*prepare)(void *), void *argument, int clear_cache,
                               int k, double epsilon, int maxsamples, int compensate);

#ifdef __cplusplus
}
#endif

#endif
