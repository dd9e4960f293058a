/* Runs the tuner on a table of true values with noise added, and judges it on the truth. */
#pragma once

#include "analysis/tuner.h"
#include "support/seeded.h"

#include <stdio.h>
#include <stdlib.h>

#define BOUND 0.05

struct truth {
    double seconds, joules;
};

struct surface {
    unsigned steps[TUNER_AXES];
    struct truth at[TUNER_MAX_STEPS][TUNER_MAX_STEPS];
};

/* Time and power get noise of their own, so energy has both. */
struct conditions {
    double noise;
    double outliers; /* the chance that an iteration takes 1.3 to 3 times as long */
    double drift;    /* of time and energy with each iteration */
    double walk;     /* a step of their random walk */
};

/* Sums over runs. */
struct score {
    double runs, possible, saving, chosen_saving, restarts, at_default;
    double run_within, choice_within; /* one point of the bound */
    double covered[4];                /* the choice's saving and slowdown, and then the run's */
    double width;                     /* of the interval of the choice's saving */
};

static inline struct truth with_noise(struct truth truth, double noise, uint64_t *seed)
{
    double time = 1 + noise * seeded_normal(seed), power = 1 + noise * seeded_normal(seed);
    return (struct truth){truth.seconds * time, truth.joules * time * power};
}

static inline double possible_saving(const struct surface *surface)
{
    struct truth base = surface->at[0][0];
    double least = base.joules;
    for (unsigned i = 0; i < surface->steps[0]; i++)
        for (unsigned j = 0; j < surface->steps[1]; j++)
            if (surface->at[i][j].seconds <= base.seconds * (1 + BOUND))
                least = fmin(least, surface->at[i][j].joules);
    return 1 - least / base.joules;
}

static inline struct tuner *open_tuner(const struct surface *surface, enum tuner_goal goal, double bound)
{
    struct tuner *tuner;
    if (tuner_open(&tuner, &(struct tuner_options){{surface->steps[0], surface->steps[1]}, bound, goal}) < 0)
        abort();
    return tuner;
}

/* Returns what the iterations truly took, without the noise. */
static inline struct truth drive(struct tuner *tuner, const struct surface *surface,
                                 struct conditions conditions, int iterations, uint64_t *seed)
{
    struct truth total = {0, 0};
    double level = 0;
    for (int i = 0; i < iterations; i++) {
        struct tuner_setting setting = tuner_next(tuner);
        struct truth truth = surface->at[setting.step[0]][setting.step[1]];
        total.seconds += truth.seconds;
        total.joules += truth.joules;
        level += conditions.drift + (conditions.walk > 0 ? conditions.walk * seeded_normal(seed) : 0);
        double scale = exp(level);
        if (seeded_uniform(seed) < conditions.outliers)
            scale *= 1.3 + 1.7 * seeded_uniform(seed);
        struct truth seen = with_noise(truth, conditions.noise, seed);
        tuner_observe(tuner, setting, seen.seconds * scale, seen.joules * scale);
    }
    return total;
}

static inline bool covers(struct interval interval, double truth)
{
    return interval.low - 1e-9 <= truth && truth <= interval.high + 1e-9;
}

static inline void score_tuner(struct score *score, const struct surface *surface,
                               struct conditions conditions, int iterations, uint64_t *seed)
{
    struct tuner *tuner = open_tuner(surface, TUNER_ENERGY, BOUND);
    struct truth total = drive(tuner, surface, conditions, iterations, seed);
    struct tuner_result result = tuner_result(tuner);
    tuner_close(tuner);
    struct truth base = surface->at[0][0], chosen = surface->at[result.choice.step[0]][result.choice.step[1]];
    double saving = 1 - total.joules / iterations / base.joules;
    double slowdown = total.seconds / iterations / base.seconds - 1;
    score->runs++;
    score->possible += possible_saving(surface);
    score->saving += saving;
    score->chosen_saving += 1 - chosen.joules / base.joules;
    score->restarts += result.restarts;
    score->at_default += result.choice.step[0] + result.choice.step[1] == 0;
    score->run_within += slowdown <= BOUND + 0.01;
    score->choice_within += chosen.seconds / base.seconds - 1 <= BOUND + 0.01;
    score->covered[0] += covers(result.chosen.saving, 1 - chosen.joules / base.joules);
    score->covered[1] += covers(result.chosen.slowdown, chosen.seconds / base.seconds - 1);
    score->covered[2] += covers(result.run.saving, saving);
    score->covered[3] += covers(result.run.slowdown, slowdown);
    score->width += result.chosen.saving.high - result.chosen.saving.low;
}

static inline double least_coverage(const struct score *s)
{
    return fmin(fmin(s->covered[0], s->covered[1]), fmin(s->covered[2], s->covered[3])) / s->runs;
}

static inline void print_score(const char *name, const struct score *s)
{
    double percent = 100 / s->runs;
    printf("%-24s possible %5.2f%%, run %5.2f%%, choice %5.2f%% +-%.1f; within a point: run %5.1f%%, choice "
           "%5.1f%%; coverage %5.1f%%; default %3.0f%%; restarts %.3f\n",
           name, s->possible * percent, s->saving * percent, s->chosen_saving * percent,
           s->width * percent / 2, s->run_within * percent, s->choice_within * percent,
           100 * least_coverage(s), s->at_default * percent, s->restarts / s->runs);
}
