/* Redraws a panel in place on a terminal. */
#pragma once

#include "watch/panel.h"

struct screen {
    /* A command writes to this terminal too. The panel then stays at the bottom, and the rest scrolls above
     * it. */
    bool is_shared;
    int lines, window_lines; /* as last drawn */
    struct text last;
    struct panel panel;
};

void screen_draw(struct screen *screen, int fd, const struct grid *grid, const struct frame *frame,
                 struct text *out);
/* Gives the whole terminal back until the next draw. */
void screen_step_aside(struct screen *screen, struct text *out);
/* Leaves the terminal as it was, with the last panel as ordinary text. */
void screen_release(struct screen *screen, struct text *out);
