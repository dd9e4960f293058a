/* What the layer's files share. The names are global in an archive, hence their prefix. */
#pragma once

#include <ergmeter.h>
#include <papi.h>
#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* Keeps the cause for PAPI_strerror, and returns `error`. */
__attribute__((format(printf, 2, 3))) int erg_papi_fail(int error, const char *format, ...);
/* The same, with the value's own cause and fix. */
int erg_papi_fail_for(int error, const struct erg_value *value);

/* Notes that the counter calls are in use, for PAPI_is_initialized. */
void erg_papi_use_high_level(void);
/* Measures the rate of PAPI_get_*_cyc, once, so that a counted stretch need not. */
void erg_papi_calibrate(void);

int erg_papi_event_name(int code, const char **name);

/* Opens channels that must be counted all together, in user mode. */
int erg_papi_open(erg_meter **meter, const char *const *names, int count);
/* Whether a channel opens that way. */
int erg_papi_try(const char *name);
/* Stops a meter, and gives its values as PAPI's counts. */
int erg_papi_collect(erg_meter *meter, const char *const *names, int count, long long *counts);

/* Closes the calling thread's counters, if it has any. */
void erg_papi_close_counters(void);

#pragma GCC visibility pop
