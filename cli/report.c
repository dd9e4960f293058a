/* ergmeter report: reads, merges and renders records. */
#include "report/record/reader.h"
#include "summary_output.h"

static int read_all(struct summary *summary, const struct arguments *arguments)
{
    for (char *const *path = arguments->operands; *path; path++) {
        int result = record_read(summary, *path);
        if (result < 0)
            return result;
    }
    summary->incomplete |= summary->run_count == 0;
    return summary_finish(summary);
}

static int run(const struct arguments *arguments)
{
    if (arguments->operand_count == 0)
        return complain(EXIT_USAGE, "report needs a record: the folder that `ergmeter run -o DIR` wrote");
    struct summary summary = {.by_thread = option_value(arguments, "threads")};
    struct outputs outputs;
    int result = read_all(&summary, arguments);
    if (result == 0)
        result = outputs_open(&outputs, arguments, stdout);
    if (result == 0 && outputs.text.stream && option_value(arguments, "series")) {
        struct series_printer printer = {.stream = outputs.text.stream};
        record_visit_series(&summary, series_print, &printer);
        series_printer_free(&printer);
        fputs(summary.series.count ? "\n"
                                   : "There is no time series: `ergmeter run -I TIME` records one.\n\n",
              outputs.text.stream);
    }
    if (result == 0)
        result = summary_output(&summary, arguments, &outputs);
    summary_free(&summary);
    return result < 0 ? complain(EXIT_FAILED, "%s", erg_error()) : 0;
}

const struct command command_report = {
    .name = "report",
    .operands = "PATH...",
    .summary = "read, merge and show records",
    .options =
        (const struct option_spec[]){{0, "series", NULL, "show the time series too"}, SUMMARY_OPTIONS, {0}},
    .run = run,
};
