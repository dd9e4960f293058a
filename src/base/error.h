/* The calling thread's last error, as erg_error() gives it. */
#pragma once

#include "base/util.h"

/* Sets the message and returns -code. */
int fail(int code, const char *format, ...) PRINTF_LIKE(2, 3);
int fail_no_memory(void);
/* For the library's own threads, whose messages a forked child could never free. */
void error_forget(void);
