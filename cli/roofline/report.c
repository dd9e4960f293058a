#include "roofline/report.h"

struct roofs report_roofs(const struct roofline_report *report, int threads)
{
    struct roofs measured[MOST_MEASUREMENTS];
    for (size_t i = 0; i < report->roofline.count; i++)
        measured[i] = report->roofline.measurements[i].roofs;
    return roofs_for_threads(measured, report->roofline.count, threads);
}

bool report_is_busy(const struct roofline_report *report)
{
    for (size_t i = 0; i < report->roofline.count; i++)
        if (report->roofline.measurements[i].busy)
            return true;
    return false;
}
