/* One line of counts, in any of the forms that `perf stat` prints. */
#pragma once

#include "core/channel.h"

enum row_form { FORM_PLAIN, FORM_CSV, FORM_JSON, ROW_FORMS };
enum row_state { ROW_COUNTED, ROW_NOT_COUNTED, ROW_NOT_SUPPORTED, ROW_AMBIGUOUS };

struct stat_row {
    enum row_form form;
    enum row_state state;
    bool doubtful;  /* a program's own output could look like this */
    bool repeated;  /* a mean of several runs */
    double time;    /* the end of its interval; 0 for none */
    double count;   /* as printed, so already scaled */
    double running; /* the share of the time that it was counted */
    char place[64]; /* a CPU, core, socket or thread; or empty */
    char unit[16];
    char pmu[64]; /* where it stands in brackets after the event */
    char event[CHANNEL_NAME_MAX], cgroup[CHANNEL_NAME_MAX];
};

/* Each is false if the line is not a row of that form. */
bool row_from_plain(struct stat_row *row, const char *line);
bool row_from_csv(struct stat_row *row, const char *line);
bool row_from_json(struct stat_row *row, const char *line);

bool csv_resembles_row(const char *line);

/* The share in a plain line's closing "(31.17%)". */
bool plain_running_share(const char *line, double *share);
/* Whether a plain line only adds a metric or a share of the time to the row before it. */
bool plain_continues_row(const char *line);
