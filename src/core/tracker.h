/* Turns the successive readings of a shared sensor into a tally: unwraps, integrates, and marks gaps. */
#pragma once

#include "core/source.h"
#include "core/tally.h"

struct tracker {
    struct tally total;
    struct reading last;
    bool has_last;
    double still_for; /* seconds since the counter was last seen to move */
    double peak_rate;
    /* What has been added for the counter's lag, at the rate seen in the last window. */
    double lead, window_amount, window_seconds;
    bool has_lead;
};

/* Takes a reading made `seconds` after the one before. Returns that interval's tally, which `total` gains. */
struct tally tracker_advance(struct tracker *tracker, const struct channel *channel,
                             const struct reading *reading, double seconds);

/* The longest time between readings in which even max_rate covers only half the counter's range; or infinity.
 */
double tracker_wrap_period(const struct channel *channel);
