/* The text between the slashes of pmu/event=0x3c,umask=1/, packed into a code by the PMU's sysfs formats. */
#pragma once

#include "sources/perf/event.h"

/* Letters, digits, - and _: what may name a PMU's event or field. */
bool perf_is_word(const char *text);
/* Whether it is rNNN, with NNN in hexadecimal. */
bool perf_parse_raw(const char *text, uint64_t *config);
bool perf_pmu_has_event(const char *pmu, const char *event);

/* These return 0, or -EINVAL from fail(). */

/* Checks the form alone, for a PMU that this machine lacks. */
int perf_terms_check(const char *terms);
/* `event_name` gets the sysfs event among the terms, or "". */
int perf_terms_apply(struct perf_code *code, const char *terms, char event_name[CHANNEL_NAME_MAX]);
int perf_terms_apply_event(struct perf_code *code, const char *event);
