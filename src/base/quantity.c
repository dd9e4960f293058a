#include "base/quantity.h"

#include "base/error.h"

#include <errno.h>
#include <math.h>
#include <string.h>

static const double LARGEST = 9e18;
/* A bare number this high can only be hertz. Lower ones could be sysfs's kHz, a GPU tool's MHz, or GHz. */
static const double PLAINLY_HERTZ = 1e8;

static const struct multiple {
    const char *unit, *name;
    double size;
    bool printed; /* the first of these that suits a number is used for it */
} multiples[] = {
    {"Hz", "GHz", 1e9, true},   {"Hz", "MHz", 1e6, true},   {"Hz", "kHz", 1e3, true},
    {"Hz", "Hz", 1, true},      {"Hz", "G", 1e9, false},    {"Hz", "M", 1e6, false},
    {"Hz", "k", 1e3, false},    {"W", "W", 1, true},        {"W", "kW", 1e3, false},
    {"W", "mW", 1e-3, false},   {"W", "uW", 1e-6, false},   {"W", "\u00b5W", 1e-6, false},
    {"W", "watts", 1, false},   {"W", "watt", 1, false},    {"B", "TiB", 0x1p40, true},
    {"B", "GiB", 0x1p30, true}, {"B", "MiB", 0x1p20, true}, {"B", "KiB", 0x1p10, true},
    {"B", "B", 1, true},        {"B", "T", 0x1p40, false},  {"B", "G", 0x1p30, false},
    {"B", "M", 0x1p20, false},  {"B", "K", 0x1p10, false},  {"B", "TB", 1e12, false},
    {"B", "GB", 1e9, false},    {"B", "MB", 1e6, false},    {"B", "kB", 1e3, false},
};

static const char *description(const char *unit)
{
    return strcmp(unit, "Hz") == 0  ? "a frequency such as 1.6GHz or 1600MHz"
           : strcmp(unit, "W") == 0 ? "a power such as 120W"
           : strcmp(unit, "B") == 0 ? "a size such as 512MiB or 2GiB"
                                    : "a whole number";
}

/* Returns what follows the number and its blanks, or NULL. strtod alone would take nan, inf and 0x10. */
static const char *take_number(const char *text, double *number)
{
    char *end;
    *number = parse_double(text, &end);
    if (end == text || strspn(text, " +-.0123456789eE") < (size_t)(end - text))
        return NULL;
    for (const char *at = end;;) {
        at += strspn(at, " \t");
        if (!starts_with(at, "\u00a0"))
            return at;
        at += strlen("\u00a0");
    }
}

static int refuse(const char *text, const char *wanted)
{
    return fail(EINVAL, "'%s' is not %s%s", text, wanted,
                strchr(text, ',') ? ": write a decimal point, and no commas" : "");
}

static const struct multiple *find_multiple(const char *unit, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(multiples); i++)
        if (strcmp(multiples[i].unit, unit) == 0 && equals_ignoring_case(multiples[i].name, name))
            return &multiples[i];
    return NULL;
}

int quantity_parse(const char *text, const char *unit, double *number)
{
    double typed;
    const char *rest = take_number(text, &typed);
    const struct multiple *multiple = rest ? find_multiple(unit, rest) : NULL;
    if (!rest || (*rest && !multiple) || (*unit ? typed < 0 : typed != floor(typed)))
        return refuse(text, description(unit));
    if (!multiple && strcmp(unit, "Hz") == 0 && typed > 0 && typed < PLAINLY_HERTZ)
        return fail(EINVAL, "the frequency '%s' is ambiguous without a unit: did you mean %s%s?", text, text,
                    typed < 20    ? "GHz"
                    : typed < 2e4 ? "MHz"
                                  : "kHz");
    double value = typed * (multiple ? multiple->size : 1);
    if (fabs(value) > LARGEST)
        return fail(ERANGE, "'%s' is too large", text);
    /* 4.1GHz must come to 4100000000, which the product alone misses. */
    *number = strcmp(unit, "W") == 0 ? round(value * 1e6) / 1e6 : round(value) + 0.0;
    return 0;
}

int quantity_parse_within(const char *text, const char *unit, double least, double most, double *number)
{
    if (equals_ignoring_case(text, "min") || equals_ignoring_case(text, "max")) {
        *number = equals_ignoring_case(text, "min") ? least : most;
        return 0;
    }
    int error = quantity_parse(text, unit, number);
    if (!error && (*number < least || *number > most))
        return fail(ERANGE, "%s is outside the range %s to %s", text, quantity_text(least, unit).string,
                    quantity_text(most, unit).string);
    return error;
}

void quantity_format(struct text *text, double number, const char *unit)
{
    for (size_t i = 0; i < COUNT_OF(multiples); i++) {
        const struct multiple *multiple = &multiples[i];
        double count = number / multiple->size;
        if (multiple->printed && strcmp(multiple->unit, unit) == 0 && count >= 1 &&
            (strcmp(unit, "B") != 0 || count == floor(count))) {
            text_number(text, count);
            text_add(text, multiple->name);
            return;
        }
    }
    text_number(text, number);
    text_add(text, unit);
}

struct quantity_text quantity_text(double number, const char *unit)
{
    struct quantity_text result;
    struct text text = {0};
    quantity_format(&text, number, unit);
    snprintf(result.string, sizeof(result.string), "%s", text_string(&text));
    text_free(&text);
    return result;
}

int switch_parse(const char *text, bool *on)
{
    static const char *const words[] = {"off", "on", "no", "yes", "false", "true", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (equals_ignoring_case(text, words[i])) {
            *on = i % 2;
            return 0;
        }
    }
    return fail(EINVAL, "'%s' is neither on nor off", text);
}

int percent_parse(const char *text, double *fraction)
{
    double percent;
    const char *rest = take_number(text, &percent);
    if (!rest || strcmp(rest, "%") != 0 || !isfinite(percent) || percent < 0)
        return refuse(text, "a percentage such as 5% or 0.5%");
    *fraction = percent / 100;
    return 0;
}
