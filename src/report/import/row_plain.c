/* [TIME] [PLACE [CPUS]] COUNT [UNIT] EVENT [[PMU]] [CGROUP] [# METRIC] [( +- NOISE% )] [(RUNNING%)] */
#include "report/import/fields.h"

enum { MOST_WORDS = 4 };

static size_t skip_blanks(const char **at)
{
    size_t blanks = strspn(*at, " \t");
    *at += blanks;
    return blanks;
}

bool plain_running_share(const char *line, double *share)
{
    /* Old releases use square brackets. */
    for (const char *at = line; (at = strpbrk(at, "(["));) {
        double percent;
        at++;
        skip_blanks(&at);
        if (take_decimal(&at, &percent) && (take_text(&at, "%)") || take_text(&at, "%]")) && percent <= 100) {
            *share = percent / 100;
            return true;
        }
    }
    return false;
}

static bool is_remark(const char *at)
{
    return !*at || *at == '#' || *at == '(' || (*at == '[' && strspn(at + 1, " 0123456789"));
}

static bool read_from_count(struct stat_row *row, const char *at)
{
    skip_blanks(&at);
    if (!take_grouped_count(&at, row))
        return false;
    size_t gap = skip_blanks(&at);
    char words[MOST_WORDS][CHANNEL_NAME_MAX];
    size_t count = 0;
    for (; !is_remark(at); skip_blanks(&at)) {
        size_t length = strcspn(at, " \t#");
        if (count == MOST_WORDS || !copy_field(words[count++], sizeof(*words), at, length))
            return false;
        at += length;
    }
    if (!gap || !count)
        return false;
    size_t next = 0;
    if (count > 1 && words[1][0] != '[' && is_event_name(words[1]) && is_unit_of(words[0], words[1]) &&
        copy_field(row->unit, sizeof(row->unit), words[0], strlen(words[0])))
        next++;
    memcpy(row->event, words[next++], sizeof(row->event));
    if (next < count && words[next][0] == '[') {
        copy_field(row->pmu, sizeof(row->pmu), words[next] + 1, strcspn(words[next] + 1, "]"));
        next++;
    }
    /* Columns tell a row from a sentence that starts with a number. */
    bool in_columns = gap > 1 || *row->unit || *at == '#';
    if (next < count && in_columns)
        memcpy(row->cgroup, words[next++], sizeof(row->cgroup));
    row->doubtful = !in_columns;
    row->repeated = strstr(at, "+-");
    plain_running_share(at, &row->running);
    /* Before Linux 4.19 the clocks had no unit before them. */
    const char *name = row->event;
    if (!*row->unit && (take_text(&name, "task-clock") || take_text(&name, "cpu-clock")))
        strcpy(row->unit, "msec");
    return next == count && is_event_name(row->event);
}

bool row_from_plain(struct stat_row *row, const char *line)
{
    struct stat_row start = {.form = FORM_PLAIN, .running = 1};
    if (take_time_stamp(&line, &start))
        skip_blanks(&line);
    *row = start;
    const char *at = line;
    bool has_cpu_count;
    if (take_place(&at, row, &has_cpu_count) && skip_blanks(&at)) {
        struct stat_row placed = *row;
        if (has_cpu_count && read_from_count(row, at + strspn(at, DIGITS)))
            return true;
        *row = placed;
        return read_from_count(row, at);
    }
    *row = start;
    if (read_from_count(row, line))
        return true;
    for (at = line; (at = next_thread_end(at));) {
        *row = start;
        if (*at == ' ' && copy_field(row->place, sizeof(row->place), line, (size_t)(at - line)) &&
            read_from_count(row, at))
            return true;
    }
    return false;
}

bool plain_continues_row(const char *line)
{
    struct stat_row row;
    bool has_cpu_count;
    if (take_time_stamp(&line, &row))
        skip_blanks(&line);
    if (take_place(&line, &row, &has_cpu_count) && skip_blanks(&line))
        line += strspn(line, DIGITS);
    skip_blanks(&line);
    /* Recent releases put the name of a metric group here. */
    take_text(&line, "TopdownL1");
    skip_blanks(&line);
    return (*line == '#' && !strstr(line, "started on")) || *line == '(';
}
