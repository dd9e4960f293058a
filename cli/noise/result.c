#include "noise/result.h"

#include <math.h>
#include <string.h>

const struct work_length work_lengths[WORK_LENGTHS] = {{"100us", "100 \u00b5s", 100e-6},
                                                       {"1ms", "1 ms", 1e-3},
                                                       {"10ms", "10 ms", 10e-3},
                                                       {"100ms", "100 ms", 0.1}};

void noise_add(struct noise *noise, const char *name, double value, const char *unit, enum erg_status status,
               const char *reason)
{
    struct erg_value *all = pool_grow(&noise->pool, noise->values, noise->value_count, sizeof(*all));
    if (!all)
        return;
    noise->values = all;
    all[noise->value_count++] = (struct erg_value){.name = name,
                                                   .value = reason ? NAN : value,
                                                   .unit = unit,
                                                   .status = reason ? ERG_UNAVAILABLE : status,
                                                   .reason = reason};
}

const struct erg_value *noise_find(const struct noise *noise, const char *name, ...)
{
    char full[64];
    va_list arguments;
    va_start(arguments, name);
    vsnprintf(full, sizeof(full), name, arguments);
    va_end(arguments);
    for (size_t i = 0; i < noise->value_count; i++)
        if (strcmp(noise->values[i].name, full) == 0)
            return &noise->values[i];
    return NULL;
}

double noise_number(const struct erg_value *value)
{
    return value ? value->value : NAN;
}
