/* The CS:APP cycle counter. A count divided by mhz() is the elapsed time in microseconds. */
#ifndef ERGMETER_CSAPP_CLOCK_H
#define ERGMETER_CSAPP_CLOCK_H

#ifdef __cplusplus
extern "C" {
#endif

/* Each thread has its own counter; one that never started it reads the latest that any thread started. */
void start_counter(void);
double get_counter(void);

/* The same, less what interrupts usually take from the time that the thread ran. */
void start_comp_counter(void);
double get_comp_counter(void);

/* The count of an empty measurement. */
double ovhd(void);

/* The core's rate, measured once for the process. None of these sleeps. */
#if !defined(ERGMETER_CSAPP_MHZ_ARGS) || ERGMETER_CSAPP_MHZ_ARGS == 1
double mhz(int verbose);
#elif ERGMETER_CSAPP_MHZ_ARGS == 0
double mhz(void) __asm__("erg_csapp_mhz0");
#elif ERGMETER_CSAPP_MHZ_ARGS == 2
double mhz(int verbose, int sleeptime) __asm__("erg_csapp_mhz2");
#else
#error "ERGMETER_CSAPP_MHZ_ARGS is the number of arguments that mhz takes: 0, 1 or 2"
#endif
double mhz_full(int verbose, int sleeptime);

#ifndef ERGMETER_CSAPP_NO_EXTRAS
double dget_counter(void);
/* Returns the count, which get_counter then keeps giving until the next start. */
double stop_counter(void);

/* Elapsed seconds, apart from the counter. */
void start_timer(void);
double get_timer(void);
extern const double timer_resolution;
#endif

#ifdef __cplusplus
}
#endif

#endif
