#include "analysis/levels.h"

#include <math.h>

#define SLOPE LEVELS_MAX

/* Variances as shares of the noise: of a step of the levels' random walk, of their slope at first, and of a
 * step of the slope. */
#define WALK 2e-3
#define FIRST_SLOPE 1e-3
#define SLOPE_WALK 1e-7

/* A first guess, which counts for two iterations. */
#define FIRST_NOISE (0.03 * 0.03)
#define FIRST_NOISE_WEIGHT 2
#define NOISE_MEMORY 256
#define LEAST_NOISE 1e-10

/* Changes of a percent or so are no news, however steady the machine is. */
#define LEAST_SURPRISING_NOISE (0.01 * 0.01)

/* A squared normal deviate that is cut off at CLIP has the mean CLIPPED_MEAN. */
#define CLIP 4.0
#define CLIPPED_MEAN 0.92

void levels_clear(struct levels *levels)
{
    for (int m = 0; m < MEASURE_COUNT; m++) {
        levels->noise[m] = fmax(levels->noise[m], FIRST_NOISE);
        levels->mean[SLOPE][m] = 0;
    }
    levels->noise_weight = FIRST_NOISE_WEIGHT;
    levels->count = 0;
    levels->covariance[SLOPE][SLOPE] = FIRST_SLOPE;
}

void levels_advance(struct levels *levels)
{
    double *slope = levels->covariance[SLOPE];
    for (unsigned i = 0; i < levels->count; i++) {
        for (unsigned j = 0; j < levels->count; j++)
            levels->covariance[i][j] += slope[i] + slope[j] + slope[SLOPE] + WALK;
        for (int m = 0; m < MEASURE_COUNT; m++)
            levels->mean[i][m] += levels->mean[SLOPE][m];
    }
    for (unsigned i = 0; i < levels->count; i++)
        levels->covariance[i][SLOPE] = slope[i] += slope[SLOPE];
    slope[SLOPE] += SLOPE_WALK;
}

void levels_start(struct levels *levels, unsigned index, const double value[MEASURE_COUNT])
{
    levels->count += index == levels->count;
    for (unsigned i = 0; i <= SLOPE; i++)
        levels->covariance[i][index] = levels->covariance[index][i] = i == index;
    for (int m = 0; m < MEASURE_COUNT; m++)
        levels->mean[index][m] = value[m];
}

static double surprising_noise(const struct levels *levels, enum measure measure)
{
    return fmax(levels->noise[measure], LEAST_SURPRISING_NOISE);
}

double levels_surprise(const struct levels *levels, unsigned index, enum measure measure, double value)
{
    return (value - levels->mean[index][measure]) /
           sqrt(surprising_noise(levels, measure) * (1 + levels->covariance[index][index]));
}

void levels_learn_noise(struct levels *levels, unsigned index, const double value[MEASURE_COUNT])
{
    levels->noise_weight = fmin(levels->noise_weight + 1, NOISE_MEMORY);
    for (int m = 0; m < MEASURE_COUNT; m++) {
        double miss = value[m] - levels->mean[index][m];
        double square = miss * miss / (1 + levels->covariance[index][index]);
        double sample = fmin(square, CLIP * surprising_noise(levels, m)) / CLIPPED_MEAN;
        levels->noise[m] += (fmax(sample, LEAST_NOISE) - levels->noise[m]) / levels->noise_weight;
    }
}

void levels_update(struct levels *levels, unsigned index, const double value[MEASURE_COUNT])
{
    unsigned count = levels->count;
    double shared[LEVELS_MAX + 1], miss[MEASURE_COUNT];
    double weight = 1 / (1 + levels->covariance[index][index]);
    for (unsigned i = 0; i <= SLOPE; i++)
        shared[i] = levels->covariance[index][i];
    for (int m = 0; m < MEASURE_COUNT; m++)
        miss[m] = value[m] - levels->mean[index][m];
    for (unsigned row = 0; row <= count; row++) {
        unsigned i = row < count ? row : SLOPE;
        for (int m = 0; m < MEASURE_COUNT; m++)
            levels->mean[i][m] += shared[i] * weight * miss[m];
        for (unsigned j = 0; j < count; j++)
            levels->covariance[i][j] -= shared[i] * shared[j] * weight;
        levels->covariance[i][SLOPE] -= shared[i] * shared[SLOPE] * weight;
    }
}

struct difference levels_difference(const struct levels *levels, unsigned index, unsigned from,
                                    enum measure measure)
{
    double variance = levels->covariance[index][index] + levels->covariance[from][from] -
                      2 * levels->covariance[index][from];
    return (struct difference){levels->mean[index][measure] - levels->mean[from][measure],
                               sqrt(fmax(variance, 0) * levels->noise[measure])};
}

double levels_variance(const struct levels *levels, const double *weights, enum measure measure)
{
    double variance = 0;
    for (unsigned i = 0; i < levels->count; i++)
        for (unsigned j = 0; j < levels->count; j++)
            variance += weights[i] * weights[j] * levels->covariance[i][j];
    return fmax(variance, 0) * levels->noise[measure];
}

double levels_information(const struct levels *levels, unsigned index, unsigned from, unsigned at)
{
    double shared = levels->covariance[index][at] - levels->covariance[from][at];
    return shared * shared / (1 + levels->covariance[at][at]);
}
