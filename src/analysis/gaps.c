#include "analysis/gaps.h"

#include "analysis/statistics.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

enum { FEWEST_TICKS = 20, FEWEST_SIGHTINGS = 5, FEWEST_PIECES = 20 };

/* How far from its due time a tick may come. */
#define TICK_TOLERANCE 100e-6
/* Of a period: a longer gap is another task's turn, which began with the tick. */
#define LONGEST_TICK 0.2
/* Of a period: steps of this length visit all phases evenly, and so show how often gaps match by chance. */
#define CONTROL_STEP 1.618034

#define NO_MEMORY "memory ran out"

static double end_of(const struct gap *gap)
{
    return gap->start + gap->length;
}

struct gap_totals gaps_total(const struct gap_trace *trace)
{
    static const double ends[GAP_BINS] = {1e-6, 3e-6, 1e-5, 3e-5, 1e-4, 3e-4, 1e-3,
                                          3e-3, 1e-2, 3e-2, 0.1,  0.3,  1,    INFINITY};
    struct gap_totals totals = {0};
    for (size_t i = 0; i < GAP_BINS; i++)
        totals.bins[i] = (struct gap_bin){.from = i ? ends[i - 1] : 0, .to = ends[i]};
    for (size_t i = 0; i < trace->count; i++) {
        double length = trace->gaps[i].length;
        struct gap_bin *bin = totals.bins;
        while (length >= bin->to)
            bin++;
        bin->count++;
        bin->time += length;
        totals.time += length;
        totals.longest = fmax(totals.longest, length);
    }
    return totals;
}

/* That of the sighting nearest to the others around the period's circle. Far ones all weigh the same. */
static double tick_phase(const struct gap_trace *trace)
{
    const double *sightings = trace->tick_sightings;
    double best = 0;
    double least = INFINITY;
    for (size_t i = 0; i < trace->sighting_count; i++) {
        double distance = 0;
        for (size_t j = 0; j < trace->sighting_count; j++)
            distance +=
                fmin(fabs(remainder(sightings[i] - sightings[j], trace->tick_period)), TICK_TOLERANCE);
        if (distance < least) {
            least = distance;
            best = sightings[i];
        }
    }
    return fmod(best, trace->tick_period);
}

static bool is_turn(const struct gap_trace *trace, const struct gap *gap)
{
    return gap->length >= LONGEST_TICK * trace->tick_period;
}

/*
 * The gap from `first` on that is nearest to a moment, within the tolerance; or NULL. Another task's turn
 * comes before all, since stalls on cold caches follow it and would pass for ticks.
 */
static const struct gap *gap_near(const struct gap_trace *trace, size_t first, double moment)
{
    const struct gap *nearest = NULL;
    double least = INFINITY;
    for (size_t i = first; i < trace->count && trace->gaps[i].start <= moment + TICK_TOLERANCE; i++) {
        if (is_turn(trace, &trace->gaps[i]))
            return &trace->gaps[i];
        double distance = fmax(trace->gaps[i].start - moment, moment - end_of(&trace->gaps[i]));
        if (distance < least) {
            least = distance;
            nearest = &trace->gaps[i];
        }
    }
    return nearest;
}

/* Of the moments one step apart, those with a short gap, and those with none. The rest are hidden. */
struct matches {
    size_t found, missing;
};

static struct matches match_gaps(const struct gap_trace *trace, double phase, double step, double *lengths)
{
    struct matches matches = {0};
    size_t first = 0;
    for (size_t i = 0;; i++) {
        double moment = phase + (double)i * step;
        if (moment >= trace->duration)
            return matches;
        while (first < trace->count && end_of(&trace->gaps[first]) < moment - TICK_TOLERANCE)
            first++;
        const struct gap *gap = gap_near(trace, first, moment);
        if (!gap)
            matches.missing++;
        else if (!is_turn(trace, gap))
            lengths[matches.found++] = gap->length;
    }
}

static const char *doubt_about(struct matches ticks, struct matches control)
{
    if (ticks.missing >= FEWEST_TICKS && ticks.missing > ticks.found / 3)
        return "too few of the kernel's ticks came with a gap: this CPU skips or shifts them (nohz_full, "
               "skew_tick), or they are too short to see, or other tasks' turns hid them";
    if (ticks.found < FEWEST_TICKS)
        return "too few ticks returned straight to the thread: the spin was short, or other tasks took over";
    if (control.found > control.missing)
        return "other gaps are so frequent that ticks cannot be told from them";
    return NULL;
}

struct gap_ticks gaps_find_ticks(const struct gap_trace *trace)
{
    if (!(trace->tick_period >= 4 * TICK_TOLERANCE) || trace->sighting_count < FEWEST_SIGHTINGS)
        return (struct gap_ticks){.reason = "the kernel's coarse clock did not show when ticks come"};
    double *lengths = calloc((size_t)(trace->duration / trace->tick_period) + 2, sizeof(*lengths));
    if (!lengths)
        return (struct gap_ticks){.reason = NO_MEMORY};
    double phase = tick_phase(trace);
    struct matches control = match_gaps(trace, phase, CONTROL_STEP * trace->tick_period, lengths);
    struct matches matches = match_gaps(trace, phase, trace->tick_period, lengths);
    struct gap_ticks ticks = {.reason = doubt_about(matches, control)};
    if (!ticks.reason) {
        sort_values(lengths, matches.found);
        ticks.cost = sorted_quantile(lengths, matches.found, 0.5);
    }
    free(lengths);
    return ticks;
}

struct gap_delay gaps_delay(const struct gap_trace *trace, double work)
{
    size_t pieces = (size_t)(fmax(trace->duration - gaps_total(trace).time, 0) / work);
    if (pieces < FEWEST_PIECES)
        return (struct gap_delay){.reason = "the thread ran for less than 20 times this long"};
    double *delays = calloc(pieces, sizeof(*delays));
    if (!delays)
        return (struct gap_delay){.reason = NO_MEMORY};
    double lost = 0;
    for (size_t i = 0; i < trace->count; i++) {
        size_t piece = (size_t)(fmax(trace->gaps[i].start - lost, 0) / work);
        if (piece < pieces)
            delays[piece] += trace->gaps[i].length / work;
        lost += trace->gaps[i].length;
    }
    sort_values(delays, pieces);
    struct gap_delay delay = {.median = sorted_quantile(delays, pieces, 0.5),
                              .p95 = sorted_quantile(delays, pieces, 0.95)};
    free(delays);
    return delay;
}
