#include "watch/screen.h"

#include <string.h>
#include <sys/ioctl.h>

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define SCROLL_ALL SAVE_CURSOR "\033[r" RESTORE_CURSOR
#define ERASE_BELOW "\033[J"

enum { USUAL_WIDTH = 80, USUAL_HEIGHT = 24, LINES_FOR_THE_COMMAND = 5 };

static int count_lines(const char *text)
{
    int lines = 0;
    for (; (text = strchr(text, '\n')); text++)
        lines++;
    return lines;
}

/* Each line erases what is left of the old one, so nothing flickers. The last has no line end. */
static void add_lines(const char *text, struct text *out)
{
    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        text_append(out, text, (size_t)(end - text));
        text_add(out, end[1] ? "\033[K\r\n" : ERASE_BELOW);
    }
}

static void reserve_bottom(int lines, int window_lines, struct text *out)
{
    text_add(out, SCROLL_ALL ERASE_BELOW);
    /* Unlike a line end, this keeps the column of a line that the command has not finished. */
    for (int i = 0; i < lines; i++)
        text_add(out, "\033D");
    text_printf(out, "\033[%dA" SAVE_CURSOR "\033[1;%dr" RESTORE_CURSOR, lines, window_lines - lines);
}

void screen_draw(struct screen *screen, int fd, const struct grid *grid, const struct frame *frame,
                 struct text *out)
{
    struct winsize size = {0};
    ioctl(fd, TIOCGWINSZ, &size);
    int window_lines = size.ws_row > LINES_FOR_THE_COMMAND + 2 ? size.ws_row : USUAL_HEIGHT;
    /* Erasing from the last column would take its character too. */
    int width = (size.ws_col > 1 ? size.ws_col : USUAL_WIDTH) - 1;
    text_clear(&screen->last);
    panel_render(&screen->panel, grid, frame, width,
                 window_lines - (screen->is_shared ? LINES_FOR_THE_COMMAND : 1), &screen->last);
    int lines = count_lines(text_string(&screen->last));
    if (screen->is_shared) {
        if (lines != screen->lines || window_lines != screen->window_lines)
            reserve_bottom(lines, window_lines, out);
        text_printf(out, SAVE_CURSOR "\033[%d;1H", window_lines - lines + 1);
    } else if (screen->lines) {
        text_printf(out, "\r\033[%dA", screen->lines);
    }
    add_lines(text_string(&screen->last), out);
    text_add(out, screen->is_shared ? RESTORE_CURSOR : "\r\n");
    screen->lines = lines;
    screen->window_lines = window_lines;
}

void screen_step_aside(struct screen *screen, struct text *out)
{
    if (screen->is_shared && screen->lines)
        text_add(out, SCROLL_ALL ERASE_BELOW);
    screen->lines = 0;
}

void screen_release(struct screen *screen, struct text *out)
{
    if (screen->is_shared && screen->lines)
        text_printf(out, SCROLL_ALL ERASE_BELOW "\n%s", text_string(&screen->last));
    text_free(&screen->last);
    panel_free(&screen->panel);
}
