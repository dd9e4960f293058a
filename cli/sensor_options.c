#include "sensor_options.h"

int sensor_options_apply(const struct arguments *arguments)
{
    (void)arguments;
    return 0;
}
