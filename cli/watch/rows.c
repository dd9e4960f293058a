#include "watch/rows.h"

#include "os/sysfs.h"
#include "report/record/export.h"
#include "report/table.h"

#include <math.h>
#include <string.h>

static int node_width(const char *node)
{
    return strlen(node) > strlen("node") ? (int)strlen(node) : (int)strlen("node");
}

static void end_line(struct text *out)
{
    while (out->length && out->data[out->length - 1] == ' ')
        out->length--;
    text_add(out, "\n");
}

void plain_headings(const struct grid *grid, const char *node, struct text *out)
{
    if (sysroot())
        text_add(out, "# From the files of a sysroot, not from a real machine\n");
    if (grid_state_legend(grid))
        text_printf(out, "# %s\n", grid_state_legend(grid));
    text_printf(out, "%-10s %-12s %-*s %-7s %4s", "date", "time", node_width(node), "node", "scope", "id");
    for (size_t c = 0; c < grid->column_count; c++)
        if (!grid->columns[c].is_energy)
            add_title(out, &grid->columns[c]);
    end_line(out);
}

void plain_rows(const struct grid *grid, const struct frame *frame, struct text *out)
{
    for (size_t r = 0; r < grid->row_count; r++) {
        const struct row *row = &grid->rows[r];
        text_printf(out, "%s %s %-*s %-7s %4d", frame->date, frame->time, node_width(frame->node),
                    frame->node, place_names[row->place], row->number);
        for (size_t c = 0; c < grid->column_count; c++)
            if (!grid->columns[c].is_energy)
                add_cell(out, &grid->columns[c], frame_value(frame, row, &grid->columns[c]));
        end_line(out);
    }
}

void csv_headings(const struct grid *grid, struct text *out)
{
    text_add(out, "of,date,time,node,elapsed,scope,id,");
    for (size_t c = 0; c < grid->column_count; c++)
        csv_text(out, grid->columns[c].key);
    text_add(out, "notes\n");
}

static void add_notes(const struct grid *grid, const struct frame *frame, const struct row *row,
                      struct text *out)
{
    struct text notes = {0};
    if (sysroot())
        text_add(&notes, "sysroot");
    for (size_t c = 0; c < grid->column_count; c++) {
        const struct value *value = frame_value(frame, row, &grid->columns[c]);
        if (value && value->public.status != ERG_MEASURED)
            text_printf(&notes, "%s%s:%s", notes.length ? " " : "", grid->columns[c].key,
                        erg_status_name(value->public.status));
    }
    csv_text(out, text_string(&notes));
    text_free(&notes);
}

void csv_rows(const struct grid *grid, const struct frame *frame, const char *of, struct text *out)
{
    struct text start = {0};
    text_printf(&start, "%s,%s,%s,", of, frame->date, frame->time);
    csv_text(&start, frame->node);
    csv_number(&start, frame->elapsed);
    for (size_t r = 0; r < grid->row_count; r++) {
        const struct row *row = &grid->rows[r];
        text_printf(out, "%s%s,%d,", text_string(&start), place_names[row->place], row->number);
        for (size_t c = 0; c < grid->column_count; c++) {
            const struct value *value = frame_value(frame, row, &grid->columns[c]);
            csv_number(out, value ? value->public.value : NAN);
        }
        add_notes(grid, frame, row, out);
        csv_end_row(out);
    }
    text_free(&start);
}

void json_line(const struct frame *frame, const char *of, int exit_status, struct text *out)
{
    struct json json = {.text = out};
    json_object_open(&json, NULL);
    json_put_number(&json, "format", 1);
    json_put_string(&json, "of", of);
    json_put_string(&json, "date", frame->date);
    json_put_string(&json, "time", frame->time);
    json_put_string(&json, "node", frame->node);
    json_put_number(&json, "elapsed", frame->elapsed);
    json_put_optional(&json, "sysroot", sysroot());
    if (exit_status >= 0)
        json_put_number(&json, "exit_status", exit_status);
    export_values(&json, frame->list);
    json_object_close(&json);
    json_end_line(&json);
}
