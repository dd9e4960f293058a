/* What a sweep asks the machine about settings. Nothing is written. Functions return 0, or an error from
 * fail(). */
#pragma once

#include "control/settings.h"

/*
 * Gives NAME[.PART] its one spelling. `unit` becomes NULL for words, and `offer` what all domains of the part
 * can be set to, with the first one's steps.
 */
int setting_describe(const char **key, const char **unit, struct control_state *offer, struct pool *pool);
/* Plans them as `run` would, and adds the machine's knobs that they move to `knobs`. */
int setting_check_all(const struct settings *settings, const char *program, struct change_list *knobs);
