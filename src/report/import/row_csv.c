/*
 * [TIME,] [PLACE, [CPUS,]] COUNT, UNIT, EVENT, [CGROUP,] [NOISE%,] RUN TIME, RUNNING%, ...
 *
 * perf quotes nothing, so the separator can turn up in an event's terms or as a decimal comma. Fields are
 * therefore known by their shape, and the separator by standing on both sides of the run time.
 */
#include "report/import/fields.h"

#include <ctype.h>

enum { LONGEST_SEPARATOR = 8, LONGEST_HEAD = 1024 };

static bool take_separator(const char **at, const char *separator)
{
    size_t length = strlen(separator);
    bool found = strncmp(*at, separator, length) == 0;
    *at += found ? length : 0;
    return found;
}

static size_t event_length(const char *at, const char *separator)
{
    size_t length = 0;
    /* A colon is more likely to start modifiers than a cgroup. */
    bool splits = strcmp(separator, ":") != 0 && !strpbrk(separator, "-_./");
    for (bool in_terms = false; at[length]; length++) {
        const char *here = at + length;
        if (splits && !in_terms && take_separator(&here, separator))
            break;
        in_terms ^= at[length] == '/';
    }
    return length;
}

static bool read_from_count(struct stat_row *row, const char *at, const char *separator)
{
    if (!(take_absence(&at, row) || take_decimal(&at, &row->count)) || !take_separator(&at, separator))
        return false;
    const char *unit_end = strstr(at, separator);
    if (!unit_end || !copy_field(row->unit, sizeof(row->unit), at, (size_t)(unit_end - at)))
        return false;
    at = unit_end + strlen(separator);
    size_t length = event_length(at, separator);
    if (!copy_field(row->event, sizeof(row->event), at, length))
        return false;
    at += length;
    if (take_separator(&at, separator) && !copy_field(row->cgroup, sizeof(row->cgroup), at, strlen(at)))
        return false;
    row_split_pmu(row);
    bool is_stray_number = *row->cgroup && !row->cgroup[strspn(row->cgroup, "0123456789,.%")];
    return !is_stray_number && is_event_name(row->event) && is_unit_of(row->unit, row->event);
}

/* `at` ends after the event or its cgroup. */
static bool read_head(struct stat_row *row, const char *at, const char *separator)
{
    struct stat_row start = {.form = FORM_CSV, .running = 1};
    if ((take_time_stamp(&at, &start) || take_text(&at, "summary")) && !take_separator(&at, separator))
        return false;
    const char *first = at;
    bool has_cpu_count;
    *row = start;
    if (take_place(&at, row, &has_cpu_count) && take_separator(&at, separator)) {
        at += has_cpu_count ? strspn(at, DIGITS) : 0;
        return (!has_cpu_count || take_separator(&at, separator)) && read_from_count(row, at, separator);
    }
    *row = start;
    if (read_from_count(row, first, separator))
        return true;
    for (const char *end = first; (at = end = next_thread_end(end));) {
        *row = start;
        if (copy_field(row->place, sizeof(row->place), first, (size_t)(end - first)) &&
            take_separator(&at, separator) && read_from_count(row, at, separator))
            return true;
    }
    return false;
}

/* Cuts ",0.36%" off the end. */
static bool cut_noise(char *head, const char *separator)
{
    size_t length = strlen(head);
    if (!length || head[length - 1] != '%')
        return false;
    for (char *start = head; (start = strstr(start, separator)); start++) {
        const char *at = start + strlen(separator);
        double noise;
        if (take_decimal(&at, &noise) && strcmp(at, "%") == 0) {
            *start = '\0';
            return true;
        }
    }
    return false;
}

/* Two decimals, or fewer once a spreadsheet has saved it. More are the groups of a larger number. */
static bool take_percent(const char **at, double *percent)
{
    const char *mark = *at + strspn(*at, DIGITS);
    bool is_padded = **at == '0' && mark > *at + 1;
    return !is_padded && take_decimal(at, percent) && *at - mark <= 3 && *percent < 101;
}

static bool read_with_run_time_at(struct stat_row *row, const char *line, const char *run_time)
{
    char separator[LONGEST_SEPARATOR + 1];
    char head[LONGEST_HEAD];
    const char *at = run_time + strspn(run_time, DIGITS);
    size_t length = strcspn(at, DIGITS);
    size_t before = (size_t)(run_time - line);
    if (!length || length >= before || !copy_field(separator, sizeof(separator), at, length) ||
        memcmp(run_time - length, separator, length) != 0 ||
        !copy_field(head, sizeof(head), line, before - length))
        return false;
    at += length;
    double percent;
    if (!take_percent(&at, &percent) || (*at && !take_separator(&at, separator)))
        return false;
    bool repeated = cut_noise(head, separator);
    if (!read_head(row, head, separator))
        return false;
    row->running = percent < 100 ? percent / 100 : 1;
    row->repeated = repeated;
    return true;
}

bool row_from_csv(struct stat_row *row, const char *line)
{
    for (const char *at = line; *at && at - line < LONGEST_HEAD; at++)
        if (at > line && isdigit((unsigned char)*at) && !isdigit((unsigned char)at[-1]) &&
            read_with_run_time_at(row, line, at))
            return true;
    /* Before Linux 4.1 a row ended with its event. */
    static const char *const usual[] = {",", ";", "\t", "|"};
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        if (read_head(row, line, usual[i]) && !*row->cgroup) {
            row->doubtful = true;
            return true;
        }
    }
    return false;
}

bool csv_resembles_row(const char *line)
{
    enum { FEWEST_SEPARATORS = 4 };
    for (const char *separator = ",;\t"; *separator; separator++) {
        size_t count = 0;
        for (const char *at = line; (at = strchr(at, *separator)); at++)
            count++;
        /* A line that only adds a metric has nothing in the fields before it. */
        if (count >= FEWEST_SEPARATORS && !strstr(line, (char[]){*separator, *separator, *separator, '\0'}))
            return true;
    }
    return false;
}
