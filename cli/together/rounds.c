/* A round has a turn for each command alone, one with all kept busy, and one with each run once. */
#include "analysis/values.h"
#include "base/error.h"
#include "core/meter.h"
#include "os/process.h"
#include "sensor_options.h"
#include "together/study.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Alone, a quick command is repeated for this long, since beside the others it runs warm too. */
static const double LEAST_TURN = 0.05;

struct rounds {
    struct study *study;
    struct launcher *launchers; /* one a lane */
    struct meter meter;
    struct text *output;
    bool left_processes, shows_progress;
    unsigned short random[3];
};

static int start(struct rounds *rounds, size_t lane)
{
    return launcher_start(&rounds->launchers[lane], &rounds->study->lanes[lane].job, NULL);
}

/* Waits for the next to exit. */
static int finish(struct rounds *rounds, size_t *lane, double *seconds)
{
    struct study *study = rounds->study;
    int result = launcher_wait_any(rounds->launchers, study->count, lane);
    if (result < 0)
        return result;
    struct launcher *launcher = &rounds->launchers[*lane];
    result = launcher_reap(launcher, true);
    rounds->left_processes |= launcher->left_processes;
    *seconds = 1e-9 * (double)(launcher->times.exit_ns - launcher->times.exec_ns);
    if (result == 0)
        return 0;
    launcher_output(launcher, rounds->output);
    return fail(-result, "command %c, '%.200s', %s", lane_letter(*lane), study->lanes[*lane].line,
                pool_string(&study->pool, erg_error()));
}

/* What was used in `seconds` of the time since meter_start; the rest lay between runs. */
static double stop_meter(struct rounds *rounds, double seconds)
{
    struct study *study = rounds->study;
    struct pool pool = {0};
    meter_stop(&rounds->meter);
    struct erg_values values =
        values_evaluate(&rounds->meter.board.channels, rounds->meter.total, NULL, VALUES_OF_RUN, &pool);
    const struct value *energy = values_find(&values, "energy");
    const struct value *wall = values_find(&values, "wall-time");
    double joules = energy && wall ? energy->public.value * seconds / wall->public.value : NAN;
    if (energy && energy->public.status > study->energy.status) {
        study->energy.status = energy->public.status;
        study->energy.reason = pool_string(&study->pool, energy->public.reason);
        study->energy.fix = pool_string(&study->pool, energy->public.fix);
    }
    pool_free(&pool);
    return joules;
}

static int run_alone(struct rounds *rounds, size_t lane)
{
    struct study *study = rounds->study;
    double total = 0;
    double runs = 0;
    int result = meter_start(&rounds->meter);
    while (result == 0 && total < LEAST_TURN) {
        double seconds = 0;
        result = start(rounds, lane);
        if (result == 0)
            result = finish(rounds, &lane, &seconds);
        total += seconds;
        runs++;
    }
    if (result < 0)
        return result;
    study->energy.alone[study->rounds] += stop_meter(rounds, total / runs);
    study->time.alone[study->rounds] += total / runs;
    study->lanes[lane].time.alone[study->rounds] = total / runs;
    return 0;
}

static int start_all(struct rounds *rounds)
{
    int result = meter_start(&rounds->meter);
    size_t count = rounds->study->count;
    for (size_t i = 0; result == 0 && i < count; i++)
        result = start(rounds, (i + rounds->study->rounds) % count);
    return result;
}

static int run_each_once(struct rounds *rounds)
{
    struct study *study = rounds->study;
    uint64_t first = UINT64_MAX;
    size_t lane = 0;
    double seconds = 0;
    int result = start_all(rounds);
    for (size_t i = 0; result == 0 && i < study->count; i++) {
        result = finish(rounds, &lane, &seconds);
        first = rounds->launchers[lane].times.exec_ns < first ? rounds->launchers[lane].times.exec_ns : first;
    }
    if (result < 0)
        return result;
    study->time.together[study->rounds] = 1e-9 * (double)(rounds->launchers[lane].times.exit_ns - first);
    study->energy.together[study->rounds] = stop_meter(rounds, study->time.together[study->rounds]);
    return 0;
}

/* Runs that are under way at the end had company for only a part, and do not count. They are left to finish,
 * so that they leave nothing half done. */
static int run_all_busy(struct rounds *rounds)
{
    struct study *study = rounds->study;
    double totals[MOST_LANES] = {0};
    size_t runs[MOST_LANES] = {0};
    size_t running = study->count;
    size_t unfinished = study->count;
    double until = clock_seconds() + LEAST_TURN;
    bool counts = true;
    int result = start_all(rounds);
    while (result == 0 && running) {
        size_t lane;
        double seconds;
        result = finish(rounds, &lane, &seconds);
        if (result == 0 && counts) {
            totals[lane] += seconds;
            unfinished -= runs[lane]++ == 0;
            counts = unfinished || clock_seconds() < until;
        }
        if (result == 0 && counts)
            result = start(rounds, lane);
        else
            running--;
    }
    meter_stop(&rounds->meter);
    for (size_t i = 0; i < study->count; i++)
        study->lanes[i].time.together[study->rounds] = totals[i] / (double)runs[i];
    return result;
}

static int run_round(struct rounds *rounds)
{
    struct study *study = rounds->study;
    size_t turns[MOST_LANES + 2] = {0};
    for (size_t i = 0; i < study->count + 2; i++) {
        size_t other = (size_t)nrand48(rounds->random) % (i + 1);
        turns[i] = turns[other];
        turns[other] = i;
    }
    if (rounds->shows_progress && tcgetpgrp(STDERR_FILENO) == getpgrp())
        fprintf(stderr, "\r\033[Kround %zu of %zu", study->rounds + 1, study->runs);
    study->time.alone[study->rounds] = study->energy.alone[study->rounds] = 0;
    rounds->launchers->continued = false;
    int result = 0;
    for (size_t i = 0; result == 0 && i < study->count + 2; i++)
        result = turns[i] < study->count    ? run_alone(rounds, turns[i])
                 : turns[i] == study->count ? run_all_busy(rounds)
                                            : run_each_once(rounds);
    /* After Ctrl-Z the times are wrong, and the round is run again. */
    study->rounds += result == 0 && !rounds->launchers->continued;
    return result;
}

static int open_meter(struct meter *meter, const struct arguments *arguments)
{
    int result = sensor_options_apply(arguments);
    if (result == 0)
        result = meter_select(meter, "energy", 0);
    return result < 0 ? result
                      : meter_open(meter, &(struct target){.kind = TARGET_PROCESS, .id = getpid()},
                                   BOARD_SENSORS_ONLY);
}

static void make_room(struct study *study, struct contrast *contrast)
{
    contrast->alone = pool_alloc(&study->pool, study->runs * sizeof(double));
    contrast->together = pool_alloc(&study->pool, study->runs * sizeof(double));
}

static int run_rounds(struct rounds *rounds)
{
    struct study *study = rounds->study;
    make_room(study, &study->time);
    make_room(study, &study->energy);
    for (size_t i = 0; i < study->count; i++)
        make_room(study, &study->lanes[i].time);
    uint64_t seed = random_id();
    memcpy(rounds->random, &seed, sizeof(rounds->random));
    int result = study->pool.failed ? fail_no_memory() : 0;
    for (size_t i = 0; result == 0 && i < study->warmup; i++)
        result = run_each_once(rounds);
    study->energy.status = ERG_MEASURED;
    study->energy.reason = study->energy.fix = NULL;
    while (result == 0 && study->rounds < study->runs)
        result = run_round(rounds);
    if (rounds->shows_progress)
        fprintf(stderr, "\r\033[K");
    return result;
}

int study_run(struct study *study, const struct arguments *arguments, struct outputs *outputs, int *interrupt,
              struct text *output)
{
    const char *terminal = getenv("TERM");
    struct rounds rounds = {.study = study,
                            .launchers = pool_alloc(&study->pool, study->count * sizeof(struct launcher)),
                            .output = output,
                            .shows_progress =
                                isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0};
    if (!rounds.launchers)
        return fail_no_memory();
    int result = launchers_open(rounds.launchers, study->count);
    if (result == 0)
        result = open_meter(&rounds.meter, arguments);
    if (result == 0)
        result = outputs_open(outputs, arguments, stdout);
    if (result == 0)
        result = run_rounds(&rounds);
    if (rounds.left_processes)
        study_note(study,
                   "A command left processes running. They were killed, and their work is not counted.");
    meter_close(&rounds.meter);
    *interrupt = rounds.launchers->interrupt;
    const char *error = result < 0 ? pool_string(&study->pool, erg_error()) : NULL;
    launchers_close(rounds.launchers, study->count);
    study->interrupted = result == -EINTR;
    return study->interrupted || !error ? 0 : fail(-result, "%s", error);
}
