/* Meters outside the machine, which give energy.node. */
#pragma once

#include "command.h"

/* Checks each --meter and registers their source. Nothing is contacted until a catalog asks for energy. */
int meters_apply(const struct arguments *arguments);
