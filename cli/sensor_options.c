#include "sensor_options.h"

#include "sources/estimate/model.h"

int sensor_options_apply(const struct arguments *arguments)
{
    const char *model = option_value(arguments, "estimate");
    return model ? estimate_use(model) : 0;
}
