/* Which energy channels may be added, and what follows from them. */
#pragma once

#include "core/channel.h"

/* `energy`, or energy.X in joules. */
bool energy_is_channel(const struct channel *channel);

/* power.X for energy.X. */
struct channel energy_mean_power(const struct channel *energy, struct pool *pool);

/* `energy`: the outermost components of the set, else a meter of the whole machine, else unavailable. */
struct channel energy_total(struct channel_set *set);
