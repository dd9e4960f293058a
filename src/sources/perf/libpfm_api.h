/* The little of libpfm4's interface that is used. A test holds it against the library's own header. */
#pragma once

#include <stddef.h>

struct perf_event_attr;

enum {
    LIBPFM_SUCCESS = 0,
    LIBPFM_ERR_NOTFOUND = -4,
    LIBPFM_PLM0 = 1, /* the kernel */
    LIBPFM_PLM3 = 8, /* user mode */
    LIBPFM_OS_PERF_EVENT = 1,
};

struct libpfm_encoding {
    struct perf_event_attr *attr;
    char **fstr;
    size_t size;
    int idx, cpu, flags, pad0;
};

struct libpfm {
    int (*pfm_initialize)(void);
    int (*pfm_get_os_event_encoding)(const char *name, int levels, unsigned os, void *encoding);
    const char *(*pfm_strerror)(int code);
};
