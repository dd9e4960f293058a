/* The tuner's estimates: the logarithms of an iteration's time and energy at each setting that it has tried.
 * All of them drift together, so their differences outlast a machine that warms up. It is a Kalman filter
 * whose drift is in proportion to the noise, which lets time and energy share one covariance. */
#pragma once

#include <stdbool.h>

#define LEVELS_MAX 48

enum measure { MEASURE_TIME, MEASURE_ENERGY, MEASURE_ENERGY_DELAY, MEASURE_COUNT };

struct levels {
    unsigned count;
    /* After the levels comes their common slope, at LEVELS_MAX. */
    double mean[LEVELS_MAX + 1][MEASURE_COUNT];
    double covariance[LEVELS_MAX + 1][LEVELS_MAX + 1]; /* in units of `noise` */
    double noise[MEASURE_COUNT];                       /* the variance of one iteration */
    double noise_weight;                               /* how many iterations that rests on */
};

struct difference {
    double value, error; /* a standard error */
};

/* Drops every level, and all but a hint of the noise. The struct must be zero before the first call. */
void levels_clear(struct levels *levels);

/* Lets the time of one iteration pass. */
void levels_advance(struct levels *levels);

/* Starts a level, or starts it again, from one iteration. A new level's index is `count`. */
void levels_start(struct levels *levels, unsigned index, const double value[MEASURE_COUNT]);

/* How far an iteration is from what was expected, in standard deviations, none of them less than 1%. */
double levels_surprise(const struct levels *levels, unsigned index, enum measure measure, double value);

/* Takes any iteration: a wild one has a bounded say. */
void levels_learn_noise(struct levels *levels, unsigned index, const double value[MEASURE_COUNT]);

void levels_update(struct levels *levels, unsigned index, const double value[MEASURE_COUNT]);

struct difference levels_difference(const struct levels *levels, unsigned index, unsigned from,
                                    enum measure measure);

/* The variance of a weighted sum of the levels. */
double levels_variance(const struct levels *levels, const double *weights, enum measure measure);

/* How much one more iteration at `at` would tell about the difference of two levels. */
double levels_information(const struct levels *levels, unsigned index, unsigned from, unsigned at);
