/* Whether a command is sure to have no regions. */
#pragma once

#include <stdbool.h>

/* True only of a program that needs nothing but the C library, and neither starts programs nor loads code. */
bool command_cannot_have_regions(const char *command);
