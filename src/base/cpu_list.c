#include "base/cpu_list.h"

#include "base/error.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const char *skip_blanks(const char *at)
{
    return at + strspn(at, " \t\r\n");
}

/* -1 where there is no number. */
static long take_number(const char **at)
{
    *at = skip_blanks(*at);
    if (**at < '0' || **at > '9')
        return -1;
    char *end;
    long number = strtol(*at, &end, 10);
    *at = skip_blanks(end);
    return number;
}

int cpu_list_parse(struct cpu_list *list, const char *string)
{
    *list = (struct cpu_list){0};
    for (const char *at = skip_blanks(string); *at;) {
        long first = take_number(&at);
        long last = first;
        if (*at == '-') {
            at++;
            last = take_number(&at);
        }
        if (first < 0 || last < first)
            return fail(EINVAL, "'%s' is not a list of CPUs such as 0-3,8", string);
        if (last >= MAX_CPUS)
            return fail(EINVAL, "'%s' goes past the limit of %d CPUs", string, MAX_CPUS);
        for (long cpu = first; cpu <= last; cpu++)
            cpu_list_add(list, (int)cpu);
        at = skip_blanks(at + (*at == ','));
    }
    return 0;
}

void cpu_list_format(const struct cpu_list *list, struct text *text)
{
    const char *separator = "";
    for (int cpu = cpu_list_next(list, -1); cpu >= 0; cpu = cpu_list_next(list, cpu)) {
        text_printf(text, "%s%d", separator, cpu);
        separator = ",";
        if (!cpu_list_has(list, cpu + 1))
            continue;
        while (cpu_list_has(list, cpu + 1))
            cpu++;
        text_printf(text, "-%d", cpu);
    }
}

void cpu_list_add(struct cpu_list *list, int cpu)
{
    if (cpu >= 0 && cpu < MAX_CPUS)
        list->words[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}

void cpu_list_remove(struct cpu_list *list, int cpu)
{
    if (cpu >= 0 && cpu < MAX_CPUS)
        list->words[cpu / 64] &= ~((uint64_t)1 << cpu % 64);
}

void cpu_list_add_all(struct cpu_list *list, const struct cpu_list *more)
{
    for (size_t i = 0; i < COUNT_OF(list->words); i++)
        list->words[i] |= more->words[i];
}

bool cpu_list_has(const struct cpu_list *list, int cpu)
{
    return cpu >= 0 && cpu < MAX_CPUS && (list->words[cpu / 64] >> (cpu % 64) & 1);
}

int cpu_list_count(const struct cpu_list *list)
{
    int count = 0;
    for (size_t i = 0; i < COUNT_OF(list->words); i++)
        count += __builtin_popcountll(list->words[i]);
    return count;
}

int cpu_list_next(const struct cpu_list *list, int cpu)
{
    for (cpu++; cpu < MAX_CPUS; cpu = (cpu | 63) + 1) {
        uint64_t rest = list->words[cpu / 64] >> (cpu % 64);
        if (rest)
            return cpu + __builtin_ctzll(rest);
    }
    return -1;
}
