/* ergmeter report: reads, merges and renders records, or perf stat's output. */
#include "metric_options.h"
#include "report/record/reader.h"
#include "report_input.h"
#include "summary_output.h"

static int run(const struct arguments *arguments)
{
    if (arguments->operand_count == 0)
        return complain(EXIT_USAGE, "report needs a record: the folder that `ergmeter run -o DIR` wrote, or "
                                    "a file of what `perf stat` printed");
    struct summary summary = {.by_thread = option_value(arguments, "threads")};
    struct outputs outputs;
    int result = report_read(&summary, arguments);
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
    .summary = "read, merge and show records, or perf stat's output",
    .options = (const struct option_spec[]){OPTION_METRICS,
                                            OPTION_METRICS_FILE,
                                            {0, "cpu", "NAME",
                                             "the CPU that the counts come from, such as AuthenticAMD-25-11"},
                                            {0, "run", "N", "only the Nth run in perf stat's output"},
                                            {0, "series", NULL, "show the time series too"},
                                            SUMMARY_OPTIONS,
                                            {0}},
    .run = run,
};
