/* Which counters a formula needs at the same time. */
#pragma once

#include "core/channel.h"

/* Sets each channel's `ties` from the set's formulas. The first MOST_TIES that differ get a bit. */
void ties_mark(struct channel_set *set);
