/* The fields that perf's forms share. Each take_ function moves `*at` past what it read, if it succeeds. */
#pragma once

#include "report/import/row.h"

extern const char DIGITS[];

bool take_text(const char **at, const char *text);
/* Digits, with a decimal point or comma and no thousands separators. */
bool take_decimal(const char **at, double *number);
/* <not counted> or <not supported>. */
bool take_absence(const char **at, struct stat_row *row);
/* A count in the plain form, as any locale writes it. */
bool take_grouped_count(const char **at, struct stat_row *row);
/* The time stamp of -I, which has nine decimals in every locale. */
bool take_time_stamp(const char **at, struct stat_row *row);
/* Such as CPU3, S0-D0-C1 or N0. All but the first kind are followed by a number of CPUs. */
bool take_place(const char **at, struct stat_row *row, bool *has_cpu_count);
/* The next possible end of a thread's NAME-ID, or NULL. */
const char *next_thread_end(const char *from);

/* False if it does not fit. */
bool copy_field(char *field, size_t size, const char *start, size_t length);
bool is_event_name(const char *name);

/* The base unit for one that perf prints, and the factor to it. NULL if it is unknown. */
const char *base_unit(const char *unit, double *factor);
/* An unknown word before an event is its unit only if a PMU could have declared it. */
bool is_unit_of(const char *unit, const char *event);
/* Moves the PMU of "EVENT [PMU]" from row->event to row->pmu. */
void row_split_pmu(struct stat_row *row);
