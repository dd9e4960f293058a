#include "compare/saved_doubt.h"

#include "analysis/paired.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>

/* What two single runs of one program are taken to differ by, 19 times in 20. The first match counts. */
static const struct allowance {
    const char *channels;
    double share;
    double amount; /* of a whole run or region, in the channel's unit */
} ALLOWANCES[] = {
    {"instructions*", 0.02, 1000},
    {"branches*", 0.02, 1000},
    {"max-rss", 0.05, 256 << 10},
    {"*-faults", 0.05, 10},
    {"*-switches", 1, 10},
    {"*migrations", 1, 10},
    {"wall-time", 0.2, 0.002},
    {"cpu-time", 0.2, 0.002},
    {"user-time", 0.2, 0.01}, /* these two move in timer ticks */
    {"system-time", 0.2, 0.01},
    {"energy*", 0.2, 0.1},
    {"*", 0.2, 0},
};

/* Runs that agree with each other still do not show what changed in the machine between the sides. */
static const double ALLOWANCE_KEPT = 0.1;

static const struct allowance *allowance_for(const char *channel)
{
    const struct allowance *allowance = ALLOWANCES;
    while (allowance < &ALLOWANCES[COUNT_OF(ALLOWANCES) - 1] && fnmatch(allowance->channels, channel, 0) != 0)
        allowance++;
    return allowance;
}

double saved_allowance(const char *channel)
{
    return allowance_for(channel)->share;
}

/* One side's half of the allowance, and for a side of few runs whatever else they show. */
static struct interval with_allowance(const struct saved_sample *sample, double share, double amount)
{
    double median = sorted_quantile(sample->sorted, sample->count, 0.5);
    double factor = pow(1 + share, M_SQRT1_2);
    return (struct interval){median, median / factor - amount * M_SQRT1_2,
                             median * factor + amount * M_SQRT1_2};
}

static struct interval with_own_spread(struct interval value, const struct saved_sample *sample)
{
    struct interval median = sorted_median(sample->sorted, sample->count, DEFAULT_CONFIDENCE);
    bool is_bounded = isfinite(median.low);
    value.low = fmin(value.low, (is_bounded ? median.low : sample->sorted[0]) - sample->below);
    value.high =
        fmax(value.high, (is_bounded ? median.high : sample->sorted[sample->count - 1]) + sample->above);
    return value;
}

int saved_ratio(const struct saved_item *item, const struct saved_channel *channel,
                const struct saved_sample *a, const struct saved_sample *b, double confidence,
                struct interval *ratio)
{
    const struct allowance *allowance = allowance_for(channel->name);
    bool has_spread = a->count >= RUNS_FOR_SPREAD && b->count >= RUNS_FOR_SPREAD;
    /* It grows with the confidence as a normal error would. */
    double scale = (has_spread ? ALLOWANCE_KEPT : 1) * student_t(confidence, INFINITY) /
                   student_t(DEFAULT_CONFIDENCE, INFINITY);
    double share = pow(1 + allowance->share, scale) - 1;
    double amount = item->kind == SAVED_BENCHMARK ? 0 : scale * allowance->amount;
    struct interval first = with_allowance(a, share, amount);
    struct interval second = with_allowance(b, share, amount);
    if (has_spread) {
        struct interval spread;
        if (unpaired_ratio(a->sorted, a->count, b->sorted, b->count, confidence, &spread) < 0)
            return -ENOMEM;
        *ratio = ratio_of_intervals(first, second);
        ratio->low = fmin(ratio->low, spread.low);
        ratio->high = fmax(ratio->high, spread.high);
    } else {
        *ratio = ratio_of_intervals(with_own_spread(first, a), with_own_spread(second, b));
        /* A share of nothing allows for nothing, and the next run may have some. */
        if (amount == 0 && (first.value == 0) != (second.value == 0))
            *ratio = (struct interval){ratio->value, 0, INFINITY};
    }
    /* A run that stopped early would have cost more. */
    if (a->cut_short)
        ratio->low = 0;
    if (b->cut_short)
        ratio->high = INFINITY;
    return 0;
}
