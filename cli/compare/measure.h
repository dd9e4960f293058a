/* Measures one run of a command, again and again, at little more than the cost of starting it. */
#pragma once

#include "analysis/values.h"
#include "compare/launcher.h"
#include "core/meter.h"

/*
 * Begin with a zeroed struct, which must not move. Call launcher_open, then meter_select, then measurer_open.
 * Values follow the order of meter.board.channels.
 */
struct measurer {
    struct launcher launcher;
    struct meter meter;
    bool holds_command; /* counters have to be opened on it before its exec */
    struct channel *as_opened;
    struct tally *sum, *latest, *sensors_before;
    struct pool scratch;
    size_t runs; /* in the last measurement */
};

/* These return 0, or an error from fail(). */
int measurer_open(struct measurer *measurer);
/*
 * Runs the job once, and again until `least_seconds` have passed, and gives the values for one run. They last
 * until the next call. A sensor that is too slow for that time is unavailable. Fails as the launcher does.
 */
int measurer_run(struct measurer *measurer, const struct job *job, double least_seconds,
                 struct erg_values *values);
/* How long a measurement must last for every sensor that needs no more than `most` seconds. */
double measurer_least_seconds(const struct measurer *measurer, double most);
void measurer_close(struct measurer *measurer);
