/* The options that give the machine more channels, for every command that measures or lists them. */
#pragma once

#include "command.h"

// clang-format off
#define SENSOR_OPTIONS \
    {0, "meter", "METER", "an outside meter: snmp://HOST?outlets=1,2, redfish://HOST or command:CMD"}, \
    {0, "meter-period", "TIME", "how often the meters have a new reading; 1s by default"}, \
    {0, "estimate", "MODEL", "estimate energy: idle=20W,busy=150W, or a file from `ergmeter fit`"}
// clang-format on

/* Call it before any catalog is used. Returns 0, or an error from fail(). */
int sensor_options_apply(const struct arguments *arguments);
