#include "layer.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

double erg_csapp_refuse(const char *format, ...)
{
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof(cause), format, arguments);
    va_end(arguments);
    fprintf(stderr, "ergmeter-csapp: %s\n", cause);
    return NAN;
}
