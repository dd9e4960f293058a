/* Sets of CPUs or NUMA nodes, in the kernel's notation: 0-3,8. */
#pragma once

#include "base/text.h"

#include <stdbool.h>
#include <stdint.h>

enum { MAX_CPUS = 8192 };

struct cpu_list {
    uint64_t words[MAX_CPUS / 64];
};

/* An empty string is an empty set. Returns 0, or -EINVAL with erg_error() set. */
int cpu_list_parse(struct cpu_list *list, const char *string);
void cpu_list_format(const struct cpu_list *list, struct text *text);
void cpu_list_add(struct cpu_list *list, int cpu);
void cpu_list_remove(struct cpu_list *list, int cpu);
void cpu_list_add_all(struct cpu_list *list, const struct cpu_list *more);
bool cpu_list_has(const struct cpu_list *list, int cpu);
int cpu_list_count(const struct cpu_list *list);
/* The lowest member above `cpu`, or -1. Start with -1. */
int cpu_list_next(const struct cpu_list *list, int cpu);
