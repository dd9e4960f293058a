/* The mean elapsed seconds of n calls. Both use the steady clock, and leave interval timers alone. */
#ifndef ERGMETER_CSAPP_FTIMER_H
#define ERGMETER_CSAPP_FTIMER_H

#ifdef __cplusplus
extern "C" {
#endif

typedef void (*ftimer_test_funct)(void *);

double ftimer_itimer(ftimer_test_funct f, void *argp, int n);
double ftimer_gettod(ftimer_test_funct f, void *argp, int n);

#ifdef __cplusplus
}
#endif

#endif
