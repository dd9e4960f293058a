#include "sensor_options.h"

#include "meters/meters.h"
#include "sources/estimate/model.h"

int sensor_options_apply(const struct arguments *arguments)
{
    const char *model = option_value(arguments, "estimate");
    int result = meters_apply(arguments);
    return result == 0 && model ? estimate_use(model) : result;
}
