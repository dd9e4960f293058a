#include "core/tracker.h"

#include <errno.h>
#include <math.h>

/* How stale a reading may be beyond the sensor's own period. A step back gets far less benefit of the doubt
 * than a step forward, since a reset looks just like a wrap with a large step. */
static const double WRAP_SLACK_SECONDS = 0.02;
static const double JUMP_SLACK_SECONDS = 1;
/* A step back is a wrap in any case if it stands for less than this share of the range. */
static const double SURE_WRAP_SHARE = 1e-3;

/* In update periods: long enough to give a rate, short enough to follow a change within one region. */
static const double RATE_WINDOW = 4;

/* Otherwise it must also stay within this many times the highest rate so far. */
static const double MOST_SURGE = 6;
/* Before any rate is known, an interval this short is taken to hold no whole lap. */
static const double FIRST_INTERVAL = 0.01;

static double range_of(const struct channel *channel)
{
    return (double)channel->wrap * channel->scale;
}

double tracker_wrap_period(const struct channel *channel)
{
    return channel->wrap && channel->max_rate > 0 ? range_of(channel) / channel->max_rate / 2 : INFINITY;
}

static bool may_have_lapped(const struct tracker *tracker, const struct channel *channel, double seconds)
{
    if (seconds < 2 * tracker_wrap_period(channel))
        return false;
    /* It could have at full rate. Twice the rate so far is a more useful bound, once there is one. */
    const struct tally *total = &tracker->total;
    return total->amount <= 0 ? seconds > FIRST_INTERVAL
                              : 2 * total->amount / total->known * seconds >= range_of(channel);
}

static bool is_plausible(const struct channel *channel, double amount, double seconds)
{
    return channel->max_rate <= 0 || amount <= channel->max_rate * (seconds + channel->update_period);
}

static bool is_wrap(const struct tracker *tracker, const struct channel *channel, double amount,
                    double since_moved)
{
    double seconds = since_moved + WRAP_SLACK_SECONDS;
    return amount <= SURE_WRAP_SHARE * range_of(channel) ||
           (is_plausible(channel, amount, seconds) && (tracker->peak_rate <= 0 || channel->max_rate <= 0 ||
                                                       amount <= MOST_SURGE * tracker->peak_rate * seconds));
}

static struct tally count_step(const struct tracker *tracker, const struct channel *channel,
                               const struct reading *reading, double seconds)
{
    const struct reading *last = &tracker->last;
    if (may_have_lapped(tracker, channel, seconds))
        return (struct tally){.gap = GAP_LATE};
    double amount = (double)(reading->count - last->count) * channel->scale;
    double since_moved = tracker->still_for + seconds;
    if (reading->count < last->count) {
        if (last->count > channel->wrap)
            return (struct tally){.gap = GAP_RESET};
        amount = (double)(channel->wrap - last->count + reading->count) * channel->scale;
        if (!is_wrap(tracker, channel, amount, since_moved))
            return (struct tally){.gap = GAP_RESET};
    } else if (!is_plausible(channel, amount, since_moved + JUMP_SLACK_SECONDS)) {
        return (struct tally){.gap = GAP_RESET};
    }
    double counted = 1;
    if (channel->flags & CHANNEL_MULTIPLEXED && reading->enabled > last->enabled)
        counted =
            fmin(1, (double)(reading->running - last->running) / (double)(reading->enabled - last->enabled));
    return (struct tally){.amount = amount, .known = seconds * counted};
}

/*
 * A counter that steps is behind at every edge, which moves energy from each region into the next: 10% of a
 * 20 ms region at 20 W that follows one at 100 W. Adding what the recent rate gives during the lag removes
 * that bias.
 */
static void allow_for_lag(struct tracker *tracker, const struct channel *channel, struct tally *step)
{
    tracker->window_amount += step->amount;
    tracker->window_seconds += step->known;
    if (tracker->window_seconds < RATE_WINDOW * channel->update_period || step->amount <= 0)
        return;
    double lead = channel->lag * tracker->window_amount / tracker->window_seconds;
    double change = tracker->has_lead ? fmax(lead - tracker->lead, -step->amount / 2) : 0;
    step->amount += change;
    tracker->lead = tracker->has_lead ? tracker->lead + change : lead;
    tracker->has_lead = true;
    tracker->window_amount = tracker->window_seconds = 0;
}

struct tally tracker_advance(struct tracker *tracker, const struct channel *channel,
                             const struct reading *reading, double seconds)
{
    struct tally step = {0};
    if (reading->error == EHOSTDOWN)
        step.gap = GAP_ASLEEP;
    else if (reading->error || !tracker->has_last)
        step.gap = seconds > 0 || reading->error ? GAP_READ_FAILED : GAP_NONE;
    else if (channel_is_counted(channel))
        step = count_step(tracker, channel, reading, seconds);
    else if (channel->kind == CHANNEL_PEAK)
        step = (struct tally){.amount = (double)reading->count * channel->scale, .known = seconds};
    else
        step =
            (struct tally){.amount = (tracker->last.level + reading->level) / 2 * seconds, .known = seconds};
    step.span = seconds;
    /* A shorter interval may hold a whole step of the sensor, or none. */
    if (channel->wrap && step.known > 0)
        tracker->peak_rate =
            fmax(tracker->peak_rate,
                 step.amount / fmax(tracker->still_for + seconds, RATE_WINDOW * channel->update_period));
    if (channel->lag > 0)
        allow_for_lag(tracker, channel, &step);
    if (channel->kind == CHANNEL_LEVEL && !reading->error)
        tally_note_level(&step, reading->level);

    bool still = tracker->has_last && !reading->error && reading->count == tracker->last.count;
    tracker->still_for = still ? tracker->still_for + seconds : 0;
    tracker->has_last = !reading->error;
    tracker->last = *reading;
    tally_add(&tracker->total, &step, channel->kind);
    return step;
}
