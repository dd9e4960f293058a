/* What regions declare with erg_work. */
#pragma once

#include <stdbool.h>

enum work_kind { WORK_OPERATIONS, WORK_READ, WORK_WRITTEN, WORK_KINDS };

extern const char *const work_names[WORK_KINDS];

bool is_declared_work(const char *name);
