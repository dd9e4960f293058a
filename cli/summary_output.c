#include "summary_output.h"

#include "base/error.h"
#include "report/findings.h"
#include "report/record/export.h"
#include "report/table.h"
#include "report/text.h"

#include <string.h>

/* CSV has no place for them, and one may say that rows are missing. */
static void print_warnings(const struct summary *summary)
{
    struct text out = {0};
    render_warnings_text(summary, &out);
    text_drain(&out, stderr);
    text_free(&out);
}

int summary_output(const struct summary *summary, const struct arguments *arguments, struct outputs *outputs)
{
    bool whole = true;
    if (outputs->json.stream)
        whole &= export_json(summary, outputs->json.stream);
    if (outputs->csv.stream)
        whole &= export_csv(summary, outputs->csv.stream);
    if (outputs->text.stream) {
        /* Where both go to one terminal, the table comes last. */
        fflush(stdout);
        struct text out = {0};
        struct text_style style = {.all_regions = option_value(arguments, "all-regions"),
                                   .spread = option_value(arguments, "spread")};
        text_add(&out, outputs->text.stream == stderr ? "\n" : "");
        render_summary_text(summary, style, &out);
        render_findings_text(summary, &out);
        text_drain(&out, outputs->text.stream);
        whole &= !out.failed;
        text_free(&out);
    }
    if (outputs->csv.stream && !outputs->text.stream && !outputs->json.stream)
        print_warnings(summary);
    int result = outputs_close(outputs);
    return result == 0 && !whole ? fail_no_memory() : result;
}

/* Power says more about an interval than its energy. */
static bool is_series_column(const struct erg_values *values, const struct value *value)
{
    const char *name = value->public.name;
    return !value->machine_lacks && !(value->channel->flags & CHANNEL_DETAIL) &&
           strcmp(name, "wall-time") != 0 && !(starts_with(name, "energy.") && values_find(values, "energy"));
}

static void add_cell(struct text *row, const char *cell, size_t width)
{
    size_t characters = display_width(cell);
    text_printf(row, " %*s", (int)(width > characters ? width - characters : 0), "");
    text_printable(row, cell);
}

void series_print(void *context, double time, const struct erg_values *values)
{
    enum { NARROWEST = 12, WIDE_COUNT = 16 };
    struct series_printer *printer = context;
    struct pool pool = {0};
    struct text headings = {0};
    struct text row = {0};
    text_printf(&headings, "%10s", "time");
    text_printf(&row, "%8.3f s", time);
    for (size_t i = 0; i < values->count; i++) {
        const struct value *value = &values->items[i];
        if (!is_series_column(values, value))
            continue;
        size_t least = *value->public.unit ? NARROWEST : WIDE_COUNT;
        size_t width = strlen(value->public.name) + 2 > least ? strlen(value->public.name) + 2 : least;
        add_cell(&headings, value->public.name, width - 1);
        text_add(&headings, " ");
        add_cell(&row, format_marked(&pool, value), width);
    }
    if (strcmp(text_string(&headings), text_string(&printer->headings)) != 0)
        fprintf(printer->stream, "%s\n", text_string(&headings));
    fprintf(printer->stream, "%s\n", text_string(&row));
    text_free(&printer->headings);
    printer->headings = headings;
    text_free(&row);
    pool_free(&pool);
}

void series_printer_free(struct series_printer *printer)
{
    text_free(&printer->headings);
}
