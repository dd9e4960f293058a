/* Meters that give whole, unscaled counts, or one of PAPI's errors. */
#include "layer.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static int open_meter(erg_meter **meter, const char *const *names, int count)
{
    char *list = calloc(count, PAPI_MAX_STR_LEN + 1);
    if (!list)
        return erg_papi_fail(PAPI_ENOMEM, "no room for the events' names");
    char *end = list;
    for (int i = 0; i < count; i++)
        end += sprintf(end, "%s%.*s", i ? "," : "", PAPI_MAX_STR_LEN - 1, names[i]);
    struct erg_meter_options options = {sizeof(options), .flags = ERG_METER_USER_MODE | ERG_METER_TOGETHER};
    int result = erg_meter_open(meter, list, &options);
    free(list);
    if (result == 0)
        return PAPI_OK;
    /* The library would suggest a preset of like spelling, which counts something else. */
    for (int i = 0; result == -ENOENT && count > 1 && i < count; i++)
        if (erg_papi_try(names[i]) == PAPI_ENOEVNT)
            return PAPI_ENOEVNT;
    if (result == -ENOENT && strncmp(*names, "PAPI_", strlen("PAPI_")) == 0)
        return erg_papi_fail(
            PAPI_ENOEVNT, "%s: ergmeter has no such preset; `ergmeter list --all` shows what it has", *names);
    int error = result == -ENOSPC ? PAPI_ECNFLCT : result == -ENOMEM ? PAPI_ENOMEM : PAPI_ENOEVNT;
    return erg_papi_fail(error, "%s", erg_error());
}

static bool is_time(const struct erg_value *value)
{
    return strcmp(value->unit, "s") == 0;
}

static int check_value(const struct erg_value *value, const char *name)
{
    if (!value)
        return erg_papi_fail(PAPI_ENOEVNT, "%s is not the name of one event", name);
    if (*value->unit && !is_time(value) && strcmp(value->unit, "B") != 0)
        return erg_papi_fail(PAPI_ENOEVNT, "%s is not a count or a time: read it with erg_meter_open", name);
    return value->status == ERG_UNAVAILABLE ? erg_papi_fail_for(PAPI_ENOEVNT, value) : PAPI_OK;
}

/* A channel that cannot be measured opens, and tells so only when it is read. */
static int check_meter(erg_meter *meter, const char *const *names, int count)
{
    if (erg_meter_start(meter) < 0 || erg_meter_stop(meter) < 0)
        return erg_papi_fail(PAPI_ESYS, "%s", erg_error());
    const erg_values *values = erg_meter_values(meter);
    int result = PAPI_OK;
    for (int i = 0; i < count && result == PAPI_OK; i++)
        result = check_value(erg_values_find(values, names[i]), names[i]);
    return result;
}

int erg_papi_open(erg_meter **meter, const char *const *names, int count)
{
    *meter = NULL;
    int result = open_meter(meter, names, count);
    if (result == PAPI_OK)
        result = check_meter(*meter, names, count);
    if (result < 0) {
        erg_meter_close(*meter);
        *meter = NULL;
    }
    return result;
}

int erg_papi_try(const char *name)
{
    erg_meter *meter;
    int result = erg_papi_open(&meter, &name, 1);
    erg_meter_close(meter);
    return result;
}

int erg_papi_collect(erg_meter *meter, const char *const *names, int count, long long *counts)
{
    if (erg_meter_stop(meter) < 0)
        return erg_papi_fail(PAPI_ESYS, "%s", erg_error());
    const erg_values *values = erg_meter_values(meter);
    /* All the values, since a formula that is an estimate does not show that an input was scaled. */
    for (size_t i = 0; i < erg_values_count(values); i++)
        if (erg_values_at(values, i)->status == ERG_SCALED)
            return erg_papi_fail(PAPI_ECLOST,
                                 "%s was counted only part of the time; fix: stop what else uses the "
                                 "hardware counters, such as perf or `ergmeter run -e`",
                                 erg_values_at(values, i)->name);
    for (int i = 0; i < count; i++) {
        const struct erg_value *value = erg_values_find(values, names[i]);
        if (!value)
            return erg_papi_fail(PAPI_ENOMEM, "no room for the values");
        if (value->status == ERG_UNAVAILABLE)
            return erg_papi_fail_for(PAPI_ECLOST, value);
        counts[i] = llround(value->value * (is_time(value) ? 1e9 : 1));
    }
    return PAPI_OK;
}
