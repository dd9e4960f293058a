#include "core/work.h"

#include <string.h>

const char *const work_names[WORK_KINDS] = {"operations", "bytes-read", "bytes-written"};

bool is_declared_work(const char *name)
{
    for (int i = 0; i < WORK_KINDS; i++)
        if (strcmp(name, work_names[i]) == 0)
            return true;
    return false;
}
