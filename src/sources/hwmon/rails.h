/* Power rails whose meaning is known, as energy. */
#pragma once

#include "sources/hwmon/scan.h"

void add_jetson_rails(struct scan *scan);

/* A power input's integral, without a name. */
static inline struct channel rail_channel(struct scan *scan, const struct chip *chip,
                                          const struct input *input)
{
    struct channel channel = input_channel(scan, chip, input);
    channel.unit = "J";
    channel.kind = CHANNEL_INTEGRAL;
    channel.scope = SCOPE_PACKAGE;
    return channel;
}
