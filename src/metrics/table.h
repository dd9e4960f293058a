/* The events, aliases, metrics and groups of one CPU, from data/ and users' files. It touches no hardware. */
#pragma once

#include "metrics/file.h"
#include "os/sysfs.h"

#define METRICS_VARIABLE "ERGMETER_METRICS"
#define METRIC_SMT "smt" /* a constant in formulas */

enum { METRIC_DEEPEST = 20 };

/* Everything in it lives in `pool`. */
struct metric_table {
    struct pool *pool;
    const char *cpu;           /* as perf spells it */
    const char *name, *about;  /* of the last file whose `cpu` line matched: "generic" if no other did */
    struct definition **items; /* the final definitions, in the order of their first */
    size_t count;
    struct definition **buckets;
    struct metric_file *files; /* every one, for this CPU or not */
    size_t file_count;
};

/*
 * Reads generic.metrics, the CPU's own table, then the files in ERGMETER_METRICS. `cpu` is such as
 * AuthenticAMD-25-11: see metrics/cpu_name.h. Returns 0, or an error from fail() that names file and line.
 */
int metric_table_load(struct metric_table *table, const char *cpu, struct pool *pool);

/* An event, alias, metric or helper, with case ignored; or NULL. */
const struct definition *metric_table_find(const struct metric_table *table, const char *name);
const struct definition *metric_table_find_group(const struct metric_table *table, const char *name);
/* The same among the files of all CPUs, to tell a name that is not defined here from a mistake. */
const struct definition *metric_table_find_anywhere(const struct metric_table *table, const char *name,
                                                    bool group);

/* Why a name that the table lacks is missing, if it ends in one of this hybrid's kinds of core; or NULL. */
const char *metric_table_lack_on_core(const struct metric_table *table, const char *name);

/*
 * The names that a group or a pattern stands for, each once; none for any other word. A group's members may
 * be other channels, or not defined for this CPU. A pattern gives metrics and PAPI's presets, or else events
 * and aliases.
 */
struct names metric_table_expand(const struct metric_table *table, const char *word);

/* What decides first() and if(). */
struct metric_facts {
    bool smt;
    bool (*is_available)(const char *name, void *context);
    void *context;
};

/*
 * The formula of a metric, helper or alias with only the inputs that it needs given the facts, spelled as
 * they are defined. Where no argument of first() is available, the first that this CPU defines stays.
 */
const char *metric_table_formula(const struct metric_table *table, const struct definition *definition,
                                 const struct metric_facts *facts);
