/* Which CPUs and packages a setting's part stands for, and how they are named. */
#pragma once

#include "control/control.h"

enum {
    ANY_CPUS = 1U << PART_ALL | 1U << PART_PACKAGE | 1U << PART_CPU,
    ANY_PACKAGES = 1U << PART_ALL | 1U << PART_PACKAGE,
};

/* Every number, in a sysroot that does not say which CPUs it has. */
void online_cpus(struct cpu_list *cpus);
/* Refuses a CPU that is offline, and a package that has none online. */
int part_online_cpus(const struct part *part, struct cpu_list *cpus);
/* The numbers of the folders cpuN, online or not. */
void listed_cpus(struct cpu_list *cpus);
/* N from a name that is `prefix` and N, or -1. */
int number_in_name(const char *name, const char *prefix);

/* For a part that is all or some packages. */
bool part_has_package(const struct part *part, int package);
/* The lowest CPU or package that the part names and `found` lacks, or -1. */
int part_first_missing(const struct part *part, const struct cpu_list *found);

struct part part_of_one(enum part_kind kind, int number);
const char *cpus_text(struct pool *pool, const struct cpu_list *cpus);
/* Such as max-frequency.cpu.0-3. */
const char *part_label(struct pool *pool, const char *name, const struct part *part);
