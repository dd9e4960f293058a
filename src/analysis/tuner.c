#include "analysis/tuner.h"

#include "analysis/levels.h"
#include "base/error.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In standard errors. */
#define HOPEFUL 1.5   /* a setting stays in the race while this much luck would make it win */
#define CAREFUL 2.0   /* the choice is within TOLERANCE of the bound by this much */
#define CONVINCED 2.5 /* and better than the default by this much */
#define WILD 4.0      /* an iteration so far off is an outlier, or the start of a new workload */

/* In logarithms, so nearly shares. */
#define TOLERANCE 0.01
#define WORTHWHILE 0.005

/* Real curves have bumps, so a scan goes on past a setting that loses by less than a margin. It is a share of
 * the time in hand. */
#define MARGIN_SHARE 0.1
#define LEAST_MARGIN 0.03
#define GREATEST_MARGIN 0.2

#define FIRST_TRIES 2 /* that agree, before anything is believed of a setting */
#define BASELINE_TRIES 5
#define MOST_EXPLORED (LEVELS_MAX - 8) /* the rest are for settings that others impose */

/* A cumulative sum of surprises, each cut off at WILD: six wild iterations in a row raise the alarm. */
#define CHANGE_ALLOWANCE 1.0
#define CHANGE_SUSPECTED 1.5
#define CHANGE_ALARM 16.0

#define FIRST_CHECK_GAP 20
#define LAST_CHECK_GAP 100

/* Time and energy, which come first in enum measure. */
#define TOTALS 2
#define NONE (-1)

/* A setting that has been tried on the present workload. Its index is that of its level. */
struct trial {
    struct tuner_setting setting;
    uint64_t iterations;
    uint64_t tries; /* iterations that its level rests on */
    double total[TOTALS];
};

/* What some iterations took, and would have taken at the default. */
struct account {
    double taken, at_default, variance;
};

struct workload {
    struct trial trials[LEVELS_MAX];
    unsigned char place[TUNER_MAX_STEPS][TUNER_MAX_STEPS]; /* a trial's index plus 1 */
    uint64_t iterations, default_seen_at;
    double change[TOTALS][2]; /* upwards and downwards */
    struct trial suspects;    /* the latest outliers, if nothing else came after them */
    double unchecked[TOTALS]; /* spent at other settings since the default last looked as expected */
    unsigned checked_count;   /* trials that had begun by then */
    int choice;
    bool settled;
};

struct tuner {
    struct tuner_options options;
    double bound;
    enum measure cost;
    struct tuner_setting next;
    uint64_t iterations;
    unsigned restarts;
    struct account earlier[TOTALS]; /* of earlier workloads */
    struct workload now;
    struct levels levels;
};

static const struct tuner_setting DEFAULT = {{0, 0}};

int tuner_open(struct tuner **tuner, const struct tuner_options *options)
{
    *tuner = NULL;
    if (options->steps[0] > TUNER_MAX_STEPS || options->steps[1] > TUNER_MAX_STEPS)
        return fail(EINVAL, "the tuner takes at most %d steps an axis", TUNER_MAX_STEPS);
    if (!(options->max_slowdown >= 0))
        return fail(EINVAL, "the greatest slowdown must be 0 or more");
    struct tuner *t = calloc(1, sizeof *t);
    if (!t)
        return fail_no_memory();
    t->options = *options;
    for (int axis = 0; axis < TUNER_AXES; axis++)
        t->options.steps[axis] += !options->steps[axis];
    t->bound = log1p(options->max_slowdown);
    t->cost = options->goal == TUNER_ENERGY ? MEASURE_ENERGY : MEASURE_ENERGY_DELAY;
    t->now.choice = NONE;
    levels_clear(&t->levels);
    *tuner = t;
    return 0;
}

void tuner_close(struct tuner *tuner)
{
    free(tuner);
}

struct tuner_setting tuner_next(const struct tuner *tuner)
{
    return tuner->next;
}

static bool exists(const struct tuner *t, struct tuner_setting setting)
{
    return setting.step[0] < t->options.steps[0] && setting.step[1] < t->options.steps[1];
}

static int trial_of(const struct tuner *t, struct tuner_setting setting)
{
    return t->now.place[setting.step[0]][setting.step[1]] - 1;
}

static struct difference slowdown_of(const struct tuner *t, int trial)
{
    return levels_difference(&t->levels, trial, trial_of(t, DEFAULT), MEASURE_TIME);
}

static struct difference extra_cost(const struct tuner *t, int trial, int over)
{
    return levels_difference(&t->levels, trial, over, t->cost);
}

static double at_least(struct difference difference, double errors)
{
    return difference.value - errors * difference.error;
}

static double at_most(struct difference difference, double errors)
{
    return difference.value + errors * difference.error;
}

static int best_trial(const struct tuner *t)
{
    int base = trial_of(t, DEFAULT), best = base;
    double least = INFINITY;
    for (int i = 0; i < (int)t->levels.count; i++) {
        struct difference slowdown = slowdown_of(t, i), cost = extra_cost(t, i, base);
        bool safe = slowdown.value <= t->bound && at_most(slowdown, CAREFUL) <= t->bound + TOLERANCE;
        bool better = cost.value < -WORTHWHILE && at_most(cost, CONVINCED) < 0;
        if (t->now.trials[i].tries >= FIRST_TRIES && safe && better && at_most(cost, 1) < least) {
            least = at_most(cost, 1);
            best = i;
        }
    }
    return best;
}

/* How much longer the run so far, exploration included, could have taken within `bound`, in iterations. */
static double time_in_hand(const struct tuner *t, double bound)
{
    double left = bound * (double)t->now.iterations;
    for (int i = 0; i < (int)t->levels.count; i++)
        left -= (double)t->now.trials[i].iterations * at_most(slowdown_of(t, i), 0.5);
    return left;
}

/* Finds the first untried setting down an axis, unless one on the way has clearly lost. */
static bool scan(const struct tuner *t, struct tuner_setting from, int axis, double margin,
                 struct tuner_setting *found)
{

    for (*found = from; exists(t, *found); found->step[axis]++) {
        int trial = trial_of(t, *found);
        if (trial == NONE)
            return true;
        bool too_slow = at_least(slowdown_of(t, trial), 1) > t->bound + margin;
        bool at_start = found->step[axis] == from.step[axis];
        if (too_slow || (!at_start && at_least(extra_cost(t, trial, t->now.choice), 1) > margin))
            break;
    }
    return false;
}

/* Looks down each axis from the choice, and then from one step back on the other axis, since the slowdown
 * that is spent on one may buy more on the other. */
static bool find_untried(const struct tuner *t, struct tuner_setting *found)
{
    if (t->levels.count >= MOST_EXPLORED || time_in_hand(t, t->bound + TOLERANCE) < 0)
        return false;
    double margin = fmin(fmax(MARGIN_SHARE * time_in_hand(t, t->bound), LEAST_MARGIN), GREATEST_MARGIN);
    for (unsigned back = 0; back <= 1; back++)
        for (int axis = 0; axis < TUNER_AXES; axis++) {
            struct tuner_setting from = t->now.trials[t->now.choice].setting;
            from.step[!axis] -= back; /* below 0 it wraps round to a step that does not exist */
            if (scan(t, from, axis, margin, found))
                return true;
        }
    return false;
}

/* How many tries a close question may have had by now. It grows ever more slowly, so that in a long run they
 * are all answered and their share of it vanishes. */
static bool may_try(const struct tuner *t, int trial)
{
    return (double)t->now.trials[trial].tries < 1.5 * sqrt((double)t->now.iterations);
}

/* The setting with the best hope of beating the choice within the bound. */
static int find_rival(const struct tuner *t)
{
    int rival = NONE;
    double least = -WORTHWHILE, luck = time_in_hand(t, t->bound + TOLERANCE) < 0 ? 0 : HOPEFUL;
    for (int i = 0; i < (int)t->levels.count; i++) {
        double hope = at_least(extra_cost(t, i, t->now.choice), HOPEFUL);
        if (hope < least && at_least(slowdown_of(t, i), luck) <= t->bound && may_try(t, i)) {
            least = hope;
            rival = i;
        }
    }
    return rival;
}

/* An iteration at the default saves nothing, so it has to tell much more than one at the setting in question.
 */
static bool default_tells_more(const struct tuner *t, int trial)
{
    int base = trial_of(t, DEFAULT);
    bool is_free = t->now.choice == base;
    return (is_free || may_try(t, base)) &&
           levels_information(&t->levels, trial, base, base) >
               (is_free ? 1 : 2) * levels_information(&t->levels, trial, base, trial);
}

static bool is_change_suspected(const struct workload *now)
{
    for (int m = 0; m < TOTALS; m++)
        if (fmax(now->change[m][0], now->change[m][1]) > CHANGE_SUSPECTED)
            return true;
    return false;
}

/* Some changes of workload show only at the default. A check goes on while it looks odd. */
static bool check_is_due(const struct tuner *t)
{
    uint64_t gap = t->now.iterations - t->now.default_seen_at;
    if (gap == 0)
        return is_change_suspected(&t->now);
    return gap >= LAST_CHECK_GAP || gap >= FIRST_CHECK_GAP + t->now.iterations / 16;
}

static struct tuner_setting decide(struct tuner *t)
{
    struct workload *now = &t->now;
    int base = trial_of(t, DEFAULT);
    if (base == NONE || now->trials[base].tries < BASELINE_TRIES)
        return DEFAULT;
    now->choice = best_trial(t);

    if (check_is_due(t))
        return DEFAULT;
    for (unsigned i = 0; i < t->levels.count; i++)
        if (now->trials[i].tries < FIRST_TRIES)
            return now->trials[i].setting;
    struct tuner_setting untried;
    if (find_untried(t, &untried))
        return untried;
    int rival = find_rival(t);
    if (rival != NONE)
        return default_tells_more(t, rival) ? DEFAULT : now->trials[rival].setting;
    now->settled = true;
    bool is_close = at_most(slowdown_of(t, now->choice), CONVINCED) > t->bound + TOLERANCE;
    return is_close && default_tells_more(t, now->choice) ? DEFAULT : now->trials[now->choice].setting;
}

/* Adds the present workload. Each setting's total is scaled by its measured effect. */
static struct account account_with_now(const struct tuner *t, enum measure measure)
{
    struct account account = t->earlier[measure];
    int base = trial_of(t, DEFAULT);
    double weights[LEVELS_MAX] = {0};
    for (int i = 0; i < (int)t->levels.count; i++) {
        double taken = t->now.trials[i].total[measure];
        account.taken += taken;
        if (base == NONE) {
            account.at_default += taken;
            account.variance = INFINITY;
            continue;
        }
        double at_default = taken * exp(-levels_difference(&t->levels, i, base, measure).value);
        account.at_default += at_default;
        weights[i] += at_default;
        weights[base] -= at_default;
    }
    account.variance += levels_variance(&t->levels, weights, measure);
    return account;
}

static void start_trial(struct tuner *t, struct trial trial, const double value[MEASURE_COUNT])
{
    unsigned index = t->levels.count;
    trial.tries = 1;
    t->now.trials[index] = trial;
    t->now.place[trial.setting.step[0]][trial.setting.step[1]] = index + 1;
    levels_start(&t->levels, index, value);
}

/* What may have been spent after a change that `trial` has just shown. If that is the default, the change may
 * have come at any time since the last check; otherwise only settings new since then can have hidden it. */
static double spent_in_doubt(const struct tuner *t, int trial, enum measure measure)
{
    if (trial == trial_of(t, DEFAULT))
        return t->now.unchecked[measure];
    double spent = 0;
    for (unsigned i = t->now.checked_count; i < t->levels.count; i++)
        spent += t->now.trials[i].total[measure];
    return spent;
}

/* The outliers that raised the alarm are the new workload's first iterations. */
static void restart(struct tuner *t, const double value[MEASURE_COUNT])
{
    struct trial suspects = t->now.suspects;
    int index = trial_of(t, suspects.setting);
    for (int m = 0; m < TOTALS; m++) {
        t->now.trials[index].total[m] -= suspects.total[m];
        t->earlier[m] = account_with_now(t, m);
        double jump = expm1(fabs(value[m] - t->levels.mean[index][m]));
        t->earlier[m].variance += pow(spent_in_doubt(t, index, m) * jump / 2, 2);
    }
    t->now = (struct workload){.iterations = suspects.iterations, .choice = NONE};
    t->restarts++;
    levels_clear(&t->levels);
    start_trial(t, suspects, value);
}

static void add_iteration(struct trial *trial, const struct trial *iteration)
{
    trial->setting = iteration->setting;
    trial->iterations++;
    for (int m = 0; m < TOTALS; m++)
        trial->total[m] += iteration->total[m];
}

static void learn(struct tuner *t, int index, const struct trial *iteration,
                  const double value[MEASURE_COUNT])
{
    struct workload *now = &t->now;
    struct trial *trial = &now->trials[index];
    bool is_wild = false, has_changed = false, is_new = trial->tries < FIRST_TRIES;
    for (int m = 0; m < TOTALS; m++) {
        double surprise = levels_surprise(&t->levels, index, m, value[m]);
        is_wild |= fabs(surprise) > WILD;
        for (int down = 0; down <= 1 && !is_new; down++) {
            double *sum = &now->change[m][down];
            *sum = fmax(0, *sum + fmin(down ? -surprise : surprise, WILD) - CHANGE_ALLOWANCE);
            has_changed |= *sum > CHANGE_ALARM;
        }
    }
    if (index != trial_of(t, DEFAULT)) {
        for (int m = 0; m < TOTALS; m++)
            now->unchecked[m] += iteration->total[m];
    } else if (!is_wild && !is_change_suspected(now)) {
        memset(now->unchecked, 0, sizeof now->unchecked);
        now->checked_count = t->levels.count;
    }
    levels_learn_noise(&t->levels, index, value);
    add_iteration(trial, iteration);
    if (!(is_wild || has_changed) || trial_of(t, now->suspects.setting) != index)
        now->suspects = (struct trial){0};

    if (is_wild && is_new) {
        levels_start(&t->levels, index, value); /* either of the two may be the outlier */
    } else if (is_wild || has_changed) {
        add_iteration(&now->suspects, iteration);
        if (has_changed)
            restart(t, value);
    } else {
        levels_update(&t->levels, index, value);
        trial->tries++;
    }
}

bool tuner_observe(struct tuner *t, struct tuner_setting setting, double seconds, double joules)
{
    if (!exists(t, setting) || !(seconds > 0 && joules > 0 && isfinite(seconds) && isfinite(joules)))
        return false;
    int index = trial_of(t, setting);
    bool is_default = setting.step[0] == 0 && setting.step[1] == 0;
    if (index == NONE && !is_default && t->levels.count >= LEVELS_MAX - 1)
        return false;

    struct trial iteration = {setting, .iterations = 1, .total = {seconds, joules}};
    double value[MEASURE_COUNT] = {log(seconds), log(joules), log(seconds) + log(joules)};
    t->iterations++;
    t->now.iterations++;
    levels_advance(&t->levels);
    if (index == NONE)
        start_trial(t, iteration, value);
    else
        learn(t, index, &iteration, value);
    if (is_default)
        t->now.default_seen_at = t->now.iterations;
    t->next = decide(t);
    return true;
}

/* From the logarithms of the ratios to the default. */
static struct tuner_effect effect_of(struct difference time, struct difference energy, double errors)
{
    return (struct tuner_effect){
        .saving = {0 - expm1(energy.value), 0 - expm1(at_most(energy, errors)),
                   0 - expm1(at_least(energy, errors))},
        .slowdown = {expm1(time.value), expm1(at_least(time, errors)), expm1(at_most(time, errors))}};
}

static struct difference run_difference(const struct tuner *t, enum measure measure)
{
    struct account account = account_with_now(t, measure);
    return (struct difference){log(account.taken / account.at_default),
                               sqrt(account.variance) / account.at_default};
}

struct tuner_result tuner_result(const struct tuner *t)
{
    struct tuner_result result = {
        .settled = t->now.settled, .iterations = t->iterations, .restarts = t->restarts};
    if (t->iterations == 0) {
        result.run.saving = result.run.slowdown = (struct interval){NAN, -INFINITY, INFINITY};
        return result;
    }
    /* The choice was picked for looking good, so the intervals are wide enough to hold for every setting that
     * it was picked from at once. */
    size_t candidates = t->levels.count > 2 ? t->levels.count - 1 : 2;
    double errors = student_t(split_confidence(DEFAULT_CONFIDENCE, candidates), t->levels.noise_weight);
    result.run = effect_of(run_difference(t, MEASURE_TIME), run_difference(t, MEASURE_ENERGY), errors);

    int base = trial_of(t, DEFAULT), choice = t->now.choice == NONE ? base : t->now.choice;
    if (base == NONE)
        return result;
    result.choice = t->now.trials[choice].setting;
    result.iterations_at_choice = t->now.trials[choice].iterations;
    result.chosen = effect_of(slowdown_of(t, choice),
                              levels_difference(&t->levels, choice, base, MEASURE_ENERGY), errors);
    return result;
}
