/* The parts of a driver for knobs that are files of one line. A knob's address is its path. */
#pragma once

#include "control/knob.h"

/* Gives the first line; or of a list such as "always [madvise] never", the chosen word. */
int file_knob_read(const char *address, char value[KNOB_VALUE_MAX]);
int file_knob_check(const char *address);

struct file_knob_rules {
    const char *const *patterns; /* of the files that it may write, for fnmatch; ends with NULL */
    /* Optional. The cause and fix when the kernel refuses a value with this errno, or NULL. */
    const char *(*why_refused)(const char *address, int error);
};

int file_knob_write(const struct file_knob_rules *rules, const char *address, const char *value);

/* The error for a file or device that sys_open_setting did not open. */
int file_knob_cannot_open(const char *path, int error);
