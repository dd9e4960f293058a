#include "report/import/fields.h"

#include "base/text.h"

#include <ctype.h>
#include <strings.h>

enum { LONGEST_NUMBER = 40, STAMP_DECIMALS = 9 };

const char DIGITS[] = "0123456789";

bool take_text(const char **at, const char *text)
{
    size_t length = strlen(text);
    bool found = strncasecmp(*at, text, length) == 0;
    *at += found ? length : 0;
    return found;
}

bool copy_field(char *field, size_t size, const char *start, size_t length)
{
    if (length >= size)
        return false;
    memcpy(field, start, length);
    field[length] = '\0';
    return true;
}

static bool is_decimal_mark(const char *at)
{
    return (*at == '.' || *at == ',') && isdigit((unsigned char)at[1]);
}

/* Skips every separator but the one at `mark`, which may be NULL. */
static bool convert(const char *start, const char *end, const char *mark, double *number)
{
    char digits[LONGEST_NUMBER + 1];
    size_t length = 0;
    if (end == start || end - start > LONGEST_NUMBER)
        return false;
    for (const char *at = start; at < end; at++) {
        if (at == mark)
            digits[length++] = '.';
        else if (isdigit((unsigned char)*at))
            digits[length++] = *at;
    }
    digits[length] = '\0';
    *number = parse_double(digits, NULL);
    return true;
}

bool take_decimal(const char **at, double *number)
{
    const char *mark = *at + strspn(*at, DIGITS);
    const char *end = mark > *at && is_decimal_mark(mark) ? mark + 1 + strspn(mark + 1, DIGITS) : mark;
    if (!convert(*at, end, mark, number))
        return false;
    *at = end;
    return true;
}

bool take_absence(const char **at, struct stat_row *row)
{
    if (take_text(at, "<not counted>"))
        row->state = ROW_NOT_COUNTED;
    else if (take_text(at, "<not supported>"))
        row->state = ROW_NOT_SUPPORTED;
    else
        return false;
    return true;
}

/*
 * perf prints no decimals, two, or in old releases six, and a locale's last group has three digits or, in a
 * few, four. So the digits after the last separator tell which kind it is.
 */
bool take_grouped_count(const char **at, struct stat_row *row)
{
    if (take_absence(at, row))
        return true;
    size_t leading = strspn(*at, DIGITS);
    const char *end = *at + leading;
    const char *mark = NULL;
    char separator = '\0';
    bool regular = true;
    while (leading && !mark && *end && strchr(".,' ", *end)) {
        size_t digits = strspn(end + 1, DIGITS);
        bool more_follow = is_decimal_mark(end + 1 + digits) && end[1 + digits] == *end;
        if (!digits || (*end == ' ' && digits != 3))
            break;
        if ((digits == 3 || digits == 4 || more_follow) && (!separator || separator == *end))
            separator = *end;
        else
            mark = end;
        regular &= !mark || (is_decimal_mark(mark) && *mark != separator);
        end += 1 + digits;
    }
    if (!convert(*at, end, mark, &row->count))
        return false;
    regular &= !separator || (leading <= 4 && **at != '0');
    /* Times and energies always have decimals, so 1.234 of them is not as perf wrote it. */
    const char *unit = end + strspn(end, " ");
    if (!regular || (separator && !mark && (take_text(&unit, "msec ") || take_text(&unit, "Joules "))))
        row->state = ROW_AMBIGUOUS;
    *at = end;
    return true;
}

bool take_time_stamp(const char **at, struct stat_row *row)
{
    const char *mark = *at + strspn(*at, DIGITS);
    return *mark == '.' && strspn(mark + 1, DIGITS) == STAMP_DECIMALS && take_decimal(at, &row->time);
}

bool take_place(const char **at, struct stat_row *row, bool *has_cpu_count)
{
    const char *end = *at;
    *has_cpu_count = !starts_with(end, "CPU");
    if (*has_cpu_count && !((*end == 'S' || *end == 'N') && isdigit((unsigned char)end[1])))
        return false;
    do {
        end += end > *at;
        end += strspn(end, "CDILNPSU");
        if (!isdigit((unsigned char)*end))
            return false;
        end += strspn(end, DIGITS);
    } while (*end == '-' && isupper((unsigned char)end[1]));
    if (!copy_field(row->place, sizeof(row->place), *at, (size_t)(end - *at)))
        return false;
    *at = end;
    return true;
}

const char *next_thread_end(const char *from)
{
    while ((from = strchr(from, '-')))
        if (isdigit((unsigned char)*++from))
            return from + strspn(from, DIGITS);
    return NULL;
}

bool is_event_name(const char *name)
{
    bool has_letter = false;
    for (const char *at = name; *at; at++) {
        if (!isalnum((unsigned char)*at) && !strchr("_-./:=,@*", *at))
            return false;
        has_letter |= isalpha((unsigned char)*at);
    }
    return has_letter && isalnum((unsigned char)*name);
}

const char *base_unit(const char *unit, double *factor)
{
    static const struct {
        const char *printed, *base;
        double factor;
    } units[] = {{"", "", 1},        {"msec", "s", 1e-3},   {"ns", "s", 1e-9},
                 {"Joules", "J", 1}, {"MiB", "B", 1 << 20}, {"Bytes", "B", 1}};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        *factor = units[i].factor;
        if (strcasecmp(unit, units[i].printed) == 0)
            return units[i].base;
    }
    *factor = 1;
    return NULL;
}

bool is_unit_of(const char *unit, const char *event)
{
    double factor;
    return base_unit(unit, &factor) ||
           (!isdigit((unsigned char)*unit) && !strpbrk(unit, "-_.") && strpbrk(event, "/_"));
}

void row_split_pmu(struct stat_row *row)
{
    char *bracket = strstr(row->event, " [");
    if (bracket && copy_field(row->pmu, sizeof(row->pmu), bracket + 2, strcspn(bracket + 2, "]")))
        *bracket = '\0';
}
