/* A frame laid out to fit a terminal. */
#pragma once

#include "watch/grid.h"

enum { HISTORY_LENGTH = 60 };

/* Begin with a zeroed struct. */
struct panel {
    struct pool pool;
    double (*histories)[HISTORY_LENGTH]; /* of power, for each row; the newest last */
    size_t frames;
    const char *lacking; /* what this machine cannot show, or NULL */
};

/* Appends at most `height` lines of at most `width` columns. */
void panel_render(struct panel *panel, const struct grid *grid, const struct frame *frame, int width,
                  int height, struct text *out);
void panel_free(struct panel *panel);
