/* One file of the format in docs/metrics.md, taken apart. */
#pragma once

#include "core/channel.h"

enum { METRIC_FORMAT = 1, METRIC_FILE_LARGEST = 1 << 20, METRIC_NAME_LONGEST = 120 };

enum definition_kind {
    DEFINES_EVENT,
    DEFINES_ALIAS,
    DEFINES_METRIC,
    DEFINES_HELPER,
    DEFINES_GROUP,
    DEFINES_INCLUDE, /* in a file only, never in a table */
    DEFINES_CPU,     /* likewise */
    DEFINITION_KINDS
};

/* The word that starts the line. */
extern const char *const definition_keywords[DEFINITION_KINDS];

struct definition {
    enum definition_kind kind;
    const char *name;
    /* An event's encoding, an alias's channel, a formula, a group's members between spaces, a CPU pattern. */
    const char *text;
    const char *unit, *about; /* "" where none is given */
    const char *estimated;    /* why a formula is only an approximation; or NULL */
    const char *pmu;    /* the kind of core that an event counts on, or that an include is for; or NULL */
    const char *suffix; /* of an include with a PMU */
    const char *file;
    int line;
    bool built_in;

    struct definition *next; /* the table's own */
    int depth;
};

struct metric_file {
    const char *name; /* a built-in table's, such as intel-skylake, or a path */
    const char *about;
    bool built_in;
    struct definition *items;
    size_t count;
};

/* Set the file's name and `built_in` first. These return 0, or an error from fail(). */
int metric_file_parse(struct metric_file *file, const char *bytes, size_t size, struct pool *pool);
int metric_file_read(struct metric_file *file, struct pool *pool);
/* Puts the file and line before the message. */
int definition_fail(const struct definition *definition, const char *format, ...) PRINTF_LIKE(2, 3);

/* Whether an event is given by its terms alone, as in event=0x3c, and so belongs to a core's PMU. */
bool definition_is_terms(const struct definition *event);

/* Steps through a formula's inputs, an alias's channel or a group's members. `*cursor` starts as NULL. */
bool definition_next_input(const struct definition *definition, const char **cursor,
                           char name[CHANNEL_NAME_MAX]);
/* Its text with each of those replaced. */
const char *definition_rename_inputs(const struct definition *definition,
                                     const char *(*rename)(const char *name, void *context), void *context,
                                     struct pool *pool);

/* The files of data/, ending with a zeroed one. CMake generates it. */
struct built_in_table {
    const char *name;
    const char *bytes;
    size_t size;
};
extern const struct built_in_table built_in_tables[];
