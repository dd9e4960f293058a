/* Tells runs apart where the file does not, and makes one of them. */
#include "base/error.h"
#include "report/import/runs.h"

#include <errno.h>
#include <math.h>
#include <strings.h>

/* How far a count of --summary may be from the sum of its intervals, which are rounded and scaled apart. */
static const double SUMMARY_TOLERANCE = 0.02;

static bool same_events(const struct stat_count *a, const struct stat_count *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(a[i].event, b[i].event) != 0)
            return false;
    return true;
}

static bool have_same_events(const struct stat_run *a, const struct stat_run *b)
{
    return a->count == b->count && same_events(a->counts, b->counts, a->count);
}

static bool sums_up(const struct stat_run *summary, const struct stat_run *intervals)
{
    if (!intervals->has_intervals || summary->has_intervals || summary->path != intervals->path ||
        !have_same_events(summary, intervals))
        return false;
    size_t agreeing = 0;
    size_t compared = 0;
    for (size_t i = 0; i < summary->count; i++) {
        double count = summary->counts[i].count;
        compared += count > 0;
        agreeing += fabs(count - intervals->counts[i].count) < SUMMARY_TOLERANCE * count;
    }
    return 2 * agreeing >= compared;
}

/* Without headings, only a list of events that starts over shows that another run began. */
static size_t events_of_one_run(const struct stat_run *run)
{
    for (size_t length = 1; !run->target && !run->has_intervals && length <= run->count / 2; length++)
        if (run->count % length == 0 && same_events(run->counts, run->counts + length, run->count - length))
            return length;
    return run->count;
}

static void separate(struct stat_runs *runs)
{
    struct stat_run *items = NULL;
    size_t count = 0;
    for (size_t i = 0; i < runs->count; i++) {
        struct stat_run *run = &runs->items[i];
        if (i + 1 < runs->count && sums_up(run + 1, run)) {
            run[1].elapsed = isnan(run[1].elapsed) ? run->elapsed : run[1].elapsed;
            continue;
        }
        size_t length = events_of_one_run(run);
        size_t first = 0;
        do {
            if (!(items = pool_grow(&runs->pool, items, count, sizeof(*items))))
                return;
            items[count] = *run;
            if (length < run->count) {
                items[count].counts += first;
                items[count].count = length;
                items[count].line = run->counts[first].line;
            }
            count++;
        } while ((first += length) < run->count);
    }
    runs->items = items;
    runs->count = count;
}

static void add_run(struct stat_run *sum, const struct stat_run *run)
{
    sum->elapsed += run->elapsed;
    sum->user += run->user;
    sum->system += run->system;
    sum->repeated |= run->repeated;
    for (size_t i = 0; i < run->count; i++) {
        struct stat_count *total = &sum->counts[i];
        const struct stat_count *count = &run->counts[i];
        total->missed_rows += count->missed_rows + (!count->rows != !total->rows);
        total->count += count->count;
        total->counted += count->counted;
        total->running = fmin(total->running, count->running);
        total->rows += count->rows;
        total->supported |= count->supported;
    }
}

int stat_runs_choose(struct stat_runs *runs, size_t chosen, struct stat_run *run, size_t *added)
{
    separate(runs);
    if (runs->pool.failed || !runs->items)
        return fail_no_memory();
    if (chosen > runs->count)
        return fail(EINVAL, "--run %zu: perf stat's output has %zu run%s", chosen, runs->count,
                    runs->count > 1 ? "s" : "");
    *run = runs->items[chosen ? chosen - 1 : 0];
    *added = chosen ? 1 : runs->count;
    for (size_t i = 1; i < *added; i++) {
        const struct stat_run *other = &runs->items[i];
        if (!have_same_events(run, other))
            return fail(EINVAL,
                        "the runs at %s:%zu and %s:%zu count different events, so they cannot be added: "
                        "choose one with --run N, from 1 to %zu",
                        run->path, run->line, other->path, other->line, runs->count);
        add_run(run, other);
    }
    if (!run->count)
        stat_runs_warn(runs, "%s:%zu: this run has times but no counts, as with --metric-only or -n",
                       run->path, run->line);
    if (*added > 1)
        stat_runs_warn(runs, "%zu runs of perf stat are added up: --run N shows one", *added);
    return 0;
}
