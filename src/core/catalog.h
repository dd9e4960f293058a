/* The channels of this machine. Sources are asked only when a name calls for them. A zeroed struct is ready.
 */
#pragma once

#include "core/channel.h"
#include "core/source.h"

struct catalog {
    struct channel_set set; /* set.pool is also for the sources' strings and details */
    const struct source *adding;
    uint64_t discovered; /* a bit for each source */
    bool has_energy;
    const char *why_unknown; /* a source's addition to the error for the name that it was just asked for */
    struct metrics *metrics; /* that source's own */
    const char **gpus;
    size_t gpu_count;
};

/*
 * For sources. The first available channel of a name stays, so a later source is a fallback. Each channel in
 * joules named energy.X also gets its mean power, power.X.
 */
void catalog_add(struct catalog *catalog, const struct channel *channel);
/* Says why there are no channels that match a pattern such as "energy.package.*". */
void catalog_add_missing(struct catalog *catalog, const char *pattern, const char *unit, const char *reason,
                         const char *fix);
/* Whether an available channel matches a name or pattern, among those found so far. */
bool catalog_has(const struct catalog *catalog, const char *pattern);

/* Runs the sources whose channels could match a name or pattern. */
void catalog_discover(struct catalog *catalog, const char *pattern);

/* Gives a channel, available or not. Fails for a name that no machine could have. */
int catalog_find(struct catalog *catalog, const char *name, const struct channel **channel);
/* The same without the search for what was meant: -ENOENT comes with no message. */
int catalog_lookup(struct catalog *catalog, const char *name, const struct channel **channel);
/* As `expand` in struct source. */
int catalog_expand(struct catalog *catalog, const char *word, bool is_metric, struct names *names);

/*
 * This process's own copy of a channel that another process found, or NULL. Other sources stay undisturbed:
 * loading a GPU's library into a program that only reads RAPL would cost it dearly.
 */
const struct channel *catalog_find_again(struct catalog *catalog, const struct channel *known);

/* Every source of GPUs has these prefixes, so that all are discovered together and the numbers do not vary.
 */
#define GPU_PREFIXES "energy.gpu.", "energy.module.", "temperature.gpu", "frequency.gpu", "gpu."

/* The N of energy.gpu.N for a PCI address such as 0000:3b:00.0, in order of asking. */
int catalog_gpu_number(struct catalog *catalog, const char *address, bool *is_new);

/* Whether it is a pattern from catalog_add_missing. */
bool catalog_is_placeholder(const struct channel *channel);

void catalog_free(struct catalog *catalog);
