/* Reads records into a summary. These return 0, or an error from fail(). */
#pragma once

#include "report/summary.h"

/* A record's folder, or one of its files. A file that the summary has had already, even as a copy, is
 * skipped. */
int record_read(struct summary *summary, const char *path);

/* The files of one run's regions that the summary has not had. The folder need not exist. */
int record_read_regions(struct summary *summary, const char *folder, uint64_t run);
/* Tells that the regions of this file name came to the summary some other way. */
void record_mark_read(struct summary *summary, const char *file_name);

typedef void sample_visitor(void *context, double time, const struct erg_values *values);
/* Goes through the summary's series, a sample at a time. */
void record_visit_series(const struct summary *summary, sample_visitor *visit, void *context);
