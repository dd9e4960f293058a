/* What stands before the equals sign: NAME[.PART]. */
#pragma once

#include "control/control.h"

enum { SETTING_NAME_MAX = 64 };

struct setting_name {
    char name[SETTING_NAME_MAX];
    const struct control *control; /* NULL for a preset, and for the command's own settings */
    struct part part;
};

/* Takes any case, and underscores for hyphens. Returns 0, or an error from fail() with the nearest name. */
int setting_name_parse(struct setting_name *parsed, const char *key);
/* Such as max-frequency.cpu.0-3. */
const char *setting_name_string(const struct setting_name *name, struct pool *pool);
/* Such as cpu.0-3; empty for PART_ALL. */
const char *part_string(const struct part *part, struct pool *pool);

/* NULL if there is none. */
const struct control *control_find(const char *name, enum part_kind kind);
/* The whole of what a control covers: all GPUs for a GPU's control. */
struct setting_name control_whole_name(const struct control *control);
