/* Named groups of settings. */
#pragma once

#include "control/control.h"

/* Takes what this machine has, with a note for what it lacks; fails if that is nothing. */
int preset_plan(const char *name, struct change_list *changes);
