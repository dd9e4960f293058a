#include "base/duration.h"

#include "base/error.h"
#include "base/text.h"

#include <errno.h>
#include <math.h>
#include <string.h>

int parse_duration(const char *string, double *seconds)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"ns", 1e-9}, {"us", 1e-6}, {"\u00b5s", 1e-6}, {"ms", 1e-3}, {"s", 1},
                 {"sec", 1},   {"m", 60},    {"min", 60},       {"h", 3600}};
    char *unit;
    double number = parse_double(string, &unit);
    if (unit == string || !isfinite(number) || number < 0)
        return fail(EINVAL, "'%s' is not a time such as 500ms or 2s", string);
    unit += strspn(unit, " ");
    if (!*unit)
        return fail(EINVAL, "the time '%s' needs a unit: %sms or %ss?", string, string, string);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (equals_ignoring_case(unit, units[i].name)) {
            *seconds = number * units[i].seconds;
            return 0;
        }
    }
    return fail(EINVAL, "'%s' is not a time: write a decimal point, and us, ms, s, min or h", string);
}
