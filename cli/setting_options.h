/* The options that give settings, for the commands that take them. */
#pragma once

#include "command.h"
#include "control/settings.h"

// clang-format off
#define OPTION_SET {0, "set", "NAME=VALUE", "change a setting until the end, such as max-frequency=1.6GHz"}
#define OPTION_SETTINGS {0, "settings", "FILE", "take settings from FILE; those on the command line win"}
#define OPTION_ALLOW_MSR {0, "allow-msr", NULL, "permit msr.0xADDRESS=VALUE, which can crash the machine"}
// clang-format on

/* Adds those of --settings, and then those of --set. Returns 0, or an error from fail(). */
int setting_options_read(struct settings *settings, const struct arguments *arguments);
