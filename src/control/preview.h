/* What a list of changes would do, in the words of settings. It only reads. */
#pragma once

#include "control/readings.h"

struct preview_row {
    const char *name;   /* with its part */
    const char *before; /* NULL if it cannot be read, or keeps no value */
    const char *after;
    bool changes;
    const char *refusal; /* why the write would not be permitted, or NULL */
};

struct preview {
    struct pool pool;
    struct preview_row *rows; /* domains that go the same way share one */
    size_t count;
};

/* Returns 0, or an error from fail(). Free it either way. */
int preview_make(struct preview *preview, const struct change_list *changes);
void preview_free(struct preview *preview);
