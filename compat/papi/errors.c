/* PAPI's error codes, with ergmeter's causes. */
#include "layer.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static char *const meanings[] = {
    [-PAPI_OK] = "No error",
    [-PAPI_EINVAL] = "Invalid argument",
    [-PAPI_ENOMEM] = "Out of memory",
    [-PAPI_ESYS] = "A system call failed",
    [-PAPI_ECMP] = "The component cannot do this",
    [-PAPI_ECLOST] = "The counts were lost",
    [-PAPI_EBUG] = "Internal error",
    [-PAPI_ENOEVNT] = "Event not available",
    [-PAPI_ECNFLCT] = "Events conflict",
    [-PAPI_ENOTRUN] = "The counters are not running",
    [-PAPI_EISRUN] = "The counters are already running",
    [-PAPI_ENOEVST] = "No such event set",
    [-PAPI_ENOTPRESET] = "Not a preset",
    [-PAPI_ENOCNTR] = "No hardware counters",
    [-PAPI_EMISC] = "Unknown error",
    [-PAPI_EPERM] = "Permission denied",
    [-PAPI_ENOINIT] = "Not initialised",
    [-PAPI_ENOCMP] = "No such component",
    [-PAPI_ENOSUPP] = "Not supported",
    [-PAPI_ENOIMPL] = "Not implemented",
    [-PAPI_EBUF] = "Buffer too small",
    [-PAPI_EINVAL_DOM] = "Invalid domain",
    [-PAPI_EATTR] = "Invalid event attribute",
    [-PAPI_ECOUNT] = "Too many events",
    [-PAPI_ECOMBO] = "Invalid combination",
    [-PAPI_ECMP_DISABLED] = "The component is disabled",
};

static _Thread_local int last_error;
static _Thread_local char last_message[PAPI_HUGE_STR_LEN];

int erg_papi_fail(int error, const char *format, ...)
{
    char cause[sizeof(last_message) - PAPI_MIN_STR_LEN];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof(cause), format, arguments);
    va_end(arguments);
    snprintf(last_message, sizeof(last_message), "%.60s: %s", meanings[-error], cause);
    last_error = error;
    const char *verbose = secure_getenv("ERGMETER_PAPI_VERBOSE");
    if (verbose && strcmp(verbose, "1") == 0)
        PAPI_perror("ergmeter");
    return error;
}

int erg_papi_fail_for(int error, const struct erg_value *value)
{
    return erg_papi_fail(error, "%s: %s%s%s", value->name,
                         value->reason ? value->reason : erg_status_name(value->status),
                         value->fix ? "; fix: " : "", value->fix ? value->fix : "");
}

char *PAPI_strerror(int error)
{
    if (error > PAPI_OK || error < PAPI_ECMP_DISABLED)
        return NULL;
    return error && error == last_error ? last_message : meanings[-error];
}

void PAPI_perror(const char *prefix)
{
    bool prefixed = prefix && *prefix;
    fprintf(stderr, "%s%s%s\n", prefixed ? prefix : "", prefixed ? ": " : "", PAPI_strerror(last_error));
}
