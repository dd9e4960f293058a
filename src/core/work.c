#include "core/work.h"

const char *const work_names[WORK_KINDS] = {"operations", "bytes-read", "bytes-written"};
