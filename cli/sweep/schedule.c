#include "sweep/schedule.h"

#include "base/error.h"
#include "os/clock.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Seconds between two lines of progress in a file. */
static const double LINE_PERIOD = 10;

struct schedule {
    struct runner *runner;
    const struct sweep_grid *grid;
    struct sweep_log *log;
    const struct aim *aim;
    size_t warmup; /* runs still to do */
    size_t done, total, timed;
    double timed_seconds, line_due;
    bool on_terminal;
};

/* ---- Progress ---- */

static void PRINTF_LIKE(2, 3) show(struct schedule *schedule, const char *format, ...)
{
    double now = clock_seconds();
    if (schedule->on_terminal ? tcgetpgrp(STDERR_FILENO) != getpgrp() : now < schedule->line_due)
        return;
    schedule->line_due = now + LINE_PERIOD;
    va_list arguments;
    va_start(arguments, format);
    const char *line = pool_vprintf(&schedule->runner->scratch, format, arguments);
    va_end(arguments);
    fprintf(stderr, schedule->on_terminal ? "\r\033[K%s" : "ergmeter: %s\n", line);
}

static void show_run(struct schedule *schedule)
{
    if (!schedule->timed)
        return;
    double left =
        schedule->timed_seconds / (double)schedule->timed * (double)(schedule->total - schedule->done);
    double unit = left < 100 ? 1 : left < 6000 ? 60 : 3600;
    show(schedule, "%zu of %zu runs done, about %.0f %s left", schedule->done, schedule->total,
         ceil(left / unit),
         unit == 1    ? "s"
         : unit == 60 ? "min"
                      : "h");
}

static size_t runs_lacking(const struct schedule *schedule, size_t point)
{
    const struct trials *trials = &schedule->log->points[point];
    return trials_failure(trials) || trials->count > schedule->grid->runs
               ? 0
               : schedule->grid->runs - trials->count;
}

static void count_runs(struct schedule *schedule)
{
    const struct sweep_grid *grid = schedule->grid;
    schedule->total =
        grid->runs * ((grid->budget ? grid->budget : grid->size) + grid->point_count - grid->size) +
        run_off_length(grid);
    for (size_t point = 0; point < grid->point_count; point++)
        schedule->done += runs_lacking(schedule, point) || schedule->log->points[point].count > grid->runs
                              ? schedule->log->points[point].count
                              : grid->runs;
    if (schedule->done && schedule->done < schedule->total)
        complain(0, "resuming after %zu of %zu runs", schedule->done, schedule->total);
}

/* ---- Runs ---- */

/* Without the default there is nothing to compare with, so its failure ends the sweep. */
static int run_point(struct schedule *schedule, size_t point, struct trial *trial)
{
    struct settings settings = {0};
    struct pool *scratch = &schedule->runner->scratch;
    int result = grid_settings(schedule->grid, point, &settings);
    if (result == 0)
        result = runner_run(schedule->runner, point, &settings, trial);
    settings_free(&settings);
    if (result == 0 && trial->failure && point == schedule->grid->default_point)
        return runner_give_up(schedule->runner, "at the default, the command", trial->failure);
    if (result < 0)
        return fail(-result, "at %s: %s", grid_label(schedule->grid, point, scratch),
                    pool_string(scratch, erg_error()));
    return 0;
}

static int warm_up(struct schedule *schedule)
{
    int result = 0;
    for (struct trial trial = {0}; result == 0 && schedule->warmup; schedule->warmup--) {
        if (schedule->on_terminal)
            show(schedule, "warming up");
        result = run_point(schedule, schedule->grid->default_point, &trial);
    }
    return result;
}

static int add_run(struct schedule *schedule, size_t point)
{
    size_t lacking = runs_lacking(schedule, point);
    struct trial trial = {0};
    int result = warm_up(schedule);
    double start = clock_seconds();
    if (result == 0)
        result = run_point(schedule, point, &trial);
    if (result == 0)
        result = log_add_run(schedule->log, schedule->grid, point, &trial);
    if (result < 0)
        return result;
    schedule->done += trial.failure && lacking ? lacking : 1;
    schedule->timed += !trial.failure;
    schedule->timed_seconds += trial.failure ? 0 : clock_seconds() - start;
    show_run(schedule);
    runner_forget(schedule->runner);
    return 0;
}

/* Unless the log has that round's run already. */
static int measure(struct schedule *schedule, size_t point, size_t round)
{
    bool is_due = runs_lacking(schedule, point) && schedule->log->points[point].count <= round;
    return is_due ? add_run(schedule, point) : 0;
}

static int run_round(struct schedule *schedule, size_t round)
{
    size_t count = schedule->grid->point_count;
    size_t *order = calloc(count, sizeof(*order));
    if (!order)
        return fail_no_memory();
    uint64_t seed = hash_mix(schedule->log->seed, round);
    unsigned short random[3];
    memcpy(random, &seed, sizeof(random));
    for (size_t i = 0; i < count; i++) {
        size_t other = (size_t)nrand48(random) % (i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    int result = 0;
    for (size_t i = 0; result == 0 && i < count; i++)
        if (!schedule->grid->budget || schedule->log->points[order[i]].count)
            result = measure(schedule, order[i], round);
    free(order);
    return result;
}

static bool is_ordered(const struct axis *axis)
{
    for (size_t i = 2; axis->unit && i < axis->values.count; i++)
        if ((axis->numbers[i] > axis->numbers[i - 1]) != (axis->numbers[1] > axis->numbers[0]))
            return false;
    return axis->unit;
}

/* The first round of a search. After an interruption it goes the same way again, through the log. */
static int search_points(struct schedule *schedule)
{
    const struct sweep_grid *grid = schedule->grid;
    const struct trials *points = schedule->log->points;
    int result = measure(schedule, grid->default_point, 0);
    if (result < 0)
        return result;
    struct cost reference = points[grid->default_point].items[0].cost;
    struct search_axis axes[MOST_AXES];
    for (size_t a = 0; a < grid->axis_count; a++)
        axes[a] = (struct search_axis){grid->axes[a].values.count, is_ordered(&grid->axes[a])};
    struct search *search = NULL;
    result = search_open(&search, &(struct search_options){
                                      .axes = axes,
                                      .axis_count = grid->axis_count,
                                      .budget = grid->budget,
                                      .goal = isnan(reference.joules) ? SEARCH_TIME : schedule->aim->goal,
                                      .max_seconds = reference.seconds * (1 + schedule->aim->max_slowdown),
                                      .seed = schedule->log->seed});
    if (result == 0 && grid->default_point < grid->size)
        search_observe(search, grid->default_point, reference.seconds, reference.joules);
    for (size_t point; result == 0 && search_next(search, &point);) {
        result = measure(schedule, point, 0);
        if (result == 0)
            search_observe(search, point, points[point].items[0].cost.seconds,
                           points[point].items[0].cost.joules);
    }
    if (search)
        search_close(search);
    return result;
}

static int run_finalists(struct schedule *schedule, struct sweep_result *outcome)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < outcome->finalist_count; i++)
        result = add_run(schedule, outcome->finalists[i]);
    if (result < 0 && result != -EINTR)
        return result;
    pool_free(&outcome->pool);
    return result_summarise(outcome, schedule->grid, schedule->log, schedule->aim);
}

/* ---- Confirmation ---- */

static int run_candidate(struct schedule *schedule, const struct sweep_result *outcome, struct trial *trial)
{
    struct settings settings = {0};
    int result = result_settings(outcome, outcome->pending, &settings);
    if (result == 0)
        result = runner_run(schedule->runner, result_point(outcome, outcome->pending), &settings, trial);
    settings_free(&settings);
    return result;
}

/* Which goes first changes from pair to pair. */
static int run_pair(struct schedule *schedule, struct sweep_result *outcome)
{
    size_t pairs = outcome->pending->pairs;
    struct trial pair[2];
    int result = warm_up(schedule);
    show(schedule, "confirming candidate %zu: pair %zu of at most %zu", outcome->candidate_count, pairs + 1,
         schedule->aim->most_pairs);
    for (size_t turn = 0; result == 0 && turn < 2; turn++)
        result = (turn + pairs) % 2 ? run_candidate(schedule, outcome, &pair[1])
                                    : run_point(schedule, schedule->grid->default_point, &pair[0]);
    if (result == 0)
        result = log_add_pair(schedule->log, schedule->grid, outcome->pending->label, pair);
    runner_forget(schedule->runner);
    return result < 0 ? result : result_judge(outcome);
}

int schedule_run(struct runner *runner, struct sweep_log *log, const struct aim *aim, size_t warmup,
                 struct sweep_result *result)
{
    const struct sweep_grid *grid = runner->grid;
    const char *terminal = getenv("TERM");
    struct schedule schedule = {.runner = runner,
                                .grid = grid,
                                .log = log,
                                .aim = aim,
                                .warmup = warmup,
                                .on_terminal =
                                    isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0};
    count_runs(&schedule);
    int error = grid->budget ? search_points(&schedule) : 0;
    for (size_t round = 0; error == 0 && round < grid->runs; round++)
        error = run_round(&schedule, round);
    if (error == 0 || error == -EINTR)
        error = result_summarise(result, grid, log, aim);
    while (error == 0 && result->finalist_count && !runner->launcher.interrupt)
        error = run_finalists(&schedule, result);
    while (error == 0 && result->pending && !runner->launcher.interrupt)
        error = run_pair(&schedule, result);
    if (schedule.on_terminal)
        fprintf(stderr, "\r\033[K");
    return error == -EINTR ? 0 : error;
}
