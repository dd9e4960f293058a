/* One thing that a sweep varies, and the values that it takes. */
#pragma once

#include "os/sysfs.h"

enum { MOST_AXIS_VALUES = 1000 };

struct axis {
    const char *name;
    bool is_parameter;  /* or a setting */
    bool is_in_command; /* as {name}, so the default needs a value too: the first */
    const char *unit;   /* NULL unless every value is a number */
    struct names values;
    double *numbers; /* with a unit */
};

/* From NAME=LIST, or a setting's bare name. Returns 0, or an error from fail(). */
int axis_parse(struct axis *axis, const char *given, bool is_parameter, struct pool *pool);
