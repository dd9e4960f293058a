#include "compare/rounds.h"

#include "base/error.h"
#include "os/process.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Quick commands are repeated within a turn for a sensor that needs no longer than this. */
static const double LONGEST_TURN = 0.1;
/* A first answer comes quickly, but with intervals that say little. */
static const double LEAST_SHARE_OF_BUDGET = 0.1;
static const double LEAST_SECONDS = 1;
static const double PROGRESS_PERIOD = 0.2;

struct rounds {
    const struct plan *plan;
    struct measurer *measurer;
    struct samples *samples;
    struct comparison *comparison;
    struct text *output;
    double turn_seconds, started_at, progress_due;
    bool shows_progress, repeated, left_processes;
    size_t labels[MOST_SUBJECTS];
    unsigned short random[3];
};

static void show_progress(struct rounds *rounds, bool warming)
{
    double now = clock_seconds();
    if (!rounds->shows_progress || now < rounds->progress_due || tcgetpgrp(STDERR_FILENO) != getpgrp())
        return;
    rounds->progress_due = warming ? 0 : now + PROGRESS_PERIOD;
    fprintf(stderr, "\r\033[K");
    if (warming) {
        fprintf(stderr, "warming up");
        return;
    }
    const struct plan *plan = rounds->plan;
    fprintf(stderr, "round %zu", rounds->comparison->rounds + 1);
    if (plan->runs)
        fprintf(stderr, " of %zu", plan->runs);
    fprintf(stderr, ", %.0f s", now - rounds->started_at);
    if (now - rounds->started_at < plan->budget && isfinite(plan->budget))
        fprintf(stderr, " of %g", plan->budget);
    struct interval ratio = samples_ratio(rounds->samples, 1);
    if (isfinite(ratio.high))
        fprintf(stderr, ": B is %.3f to %.3f times A", ratio.low, ratio.high);
}

/* Names the step in the launcher's error, and keeps its output. */
static int explain(struct rounds *rounds, size_t command, enum step step, int result)
{
    static const char *const names[STEPS] = {"the prepare command of", "command", "the clean-up command of"};
    if (result != -ECHILD)
        return result;
    launcher_output(&rounds->measurer->launcher, rounds->output);
    const char *how = pool_string(&rounds->comparison->pool, erg_error());
    return fail(ECHILD, "%s %c, '%.200s', %s", names[step], (int)('A' + command),
                rounds->plan->contenders[command].lines[step], how);
}

static int run_hook(struct rounds *rounds, size_t command, enum step step)
{
    const struct contender *contender = &rounds->plan->contenders[command];
    if (!contender->lines[step])
        return 0;
    return explain(rounds, command, step, launcher_run(&rounds->measurer->launcher, &contender->jobs[step]));
}

static int take_turn(struct rounds *rounds, size_t command, bool warming)
{
    const struct contender *contender = &rounds->plan->contenders[command];
    struct measurer *measurer = rounds->measurer;
    struct erg_values values;
    show_progress(rounds, warming);
    int result = run_hook(rounds, command, STEP_PREPARE);
    if (result == 0)
        result = launcher_sleep(&measurer->launcher, warming ? 0 : rounds->plan->cooldown);
    if (result == 0) {
        result = measurer_run(measurer, &contender->jobs[STEP_COMMAND], warming ? 0 : rounds->turn_seconds,
                              &values);
        result = explain(rounds, command, STEP_COMMAND, result);
        rounds->repeated |= measurer->runs > 1;
        rounds->left_processes |= result == 0 && measurer->launcher.left_processes;
    }
    if (result == 0 && !warming)
        result = samples_put(rounds->samples, command, &values);
    if (result == 0)
        return run_hook(rounds, command, STEP_CLEANUP);
    /* It still cleans up, but the first error is the one to tell. */
    const char *error = pool_string(&rounds->comparison->pool, erg_error());
    if (contender->lines[STEP_CLEANUP])
        launcher_run(&measurer->launcher, &contender->jobs[STEP_CLEANUP]);
    return fail(-result, "%s", error);
}

/*
 * A Latin square, of Williams's kind, whose labels are shuffled for each block of rounds. Within a block
 * every command has every place once: two run as AB BA or as BA AB.
 */
static int run_round(struct rounds *rounds)
{
    size_t count = rounds->plan->count;
    size_t row = rounds->comparison->rounds % count;
    for (size_t i = 0; row == 0 && i < count; i++) {
        size_t other = (size_t)nrand48(rounds->random) % (i + 1);
        rounds->labels[i] = rounds->labels[other];
        rounds->labels[other] = i;
    }
    struct launcher *launcher = &rounds->measurer->launcher;
    launcher->continued = false;
    for (size_t place = 0; place < count; place++) {
        size_t offset = place % 2 ? (place + 1) / 2 : count - place / 2;
        int result = take_turn(rounds, rounds->labels[(row + offset) % count], false);
        if (result < 0)
            return result;
    }
    /* After Ctrl-Z the times are wrong, and the round is run again. */
    return launcher->continued ? 0 : samples_end_round(rounds->samples);
}

static const char *reason_to_stop(const struct rounds *rounds)
{
    const struct plan *plan = rounds->plan;
    size_t done = rounds->comparison->rounds;
    double seconds = clock_seconds() - rounds->started_at;
    if (done == (plan->runs ? plan->runs : MOST_ROUNDS))
        return "runs";
    if (!plan->runs && done % plan->count == 0 &&
        seconds >= fmin(LEAST_SECONDS, LEAST_SHARE_OF_BUDGET * plan->budget) &&
        samples_are_clear(rounds->samples))
        return "clear";
    if (seconds < plan->budget || done < plan->least_rounds)
        return NULL;
    return done < plan->rounds_in_doubt && samples_lack_verdict(rounds->samples) ? NULL : "budget";
}

static double turn_seconds(const struct plan *plan, const struct measurer *measurer, const char *judged)
{
    const struct channel *channel = channel_set_find(&measurer->meter.board.channels, judged);
    bool needs_sensor =
        channel_is_shared(channel) || strcmp(channel->unit, "J") == 0 || strcmp(channel->unit, "W") == 0;
    return plan->has_pauses ? 0 : measurer_least_seconds(measurer, needs_sensor ? INFINITY : LONGEST_TURN);
}

int rounds_run(const struct plan *plan, struct measurer *measurer, struct samples *samples,
               struct text *output)
{
    struct comparison *comparison = samples->comparison;
    const char *terminal = getenv("TERM");
    struct rounds rounds = {plan,
                            measurer,
                            samples,
                            comparison,
                            output,
                            .turn_seconds = turn_seconds(plan, measurer, comparison->judged_channel),
                            .started_at = clock_seconds(),
                            .shows_progress =
                                isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0};
    uint64_t seed = random_id();
    memcpy(rounds.random, &seed, sizeof(rounds.random));
    int result = 0;
    for (size_t i = 0; result == 0 && i < plan->warmup * plan->count; i++)
        result = take_turn(&rounds, i % plan->count, true);
    while (result == 0 && !(comparison->stopped = reason_to_stop(&rounds)))
        result = run_round(&rounds);
    comparison->seconds = clock_seconds() - rounds.started_at;
    if (rounds.shows_progress)
        fprintf(stderr, "\r\033[K");
    if (rounds.repeated)
        comparison_add_note(
            comparison,
            "For the sensors' sake, quick commands were repeated for %.3g s a round; values are for one run.",
            rounds.turn_seconds);
    if (rounds.left_processes)
        comparison_add_note(
            comparison, "A command left processes running. They were killed, and their work is not counted.");
    if (result == -EINTR)
        comparison->stopped = "interrupted";
    return result == -EINTR ? 0 : result;
}
