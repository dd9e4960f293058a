/* Which of the saved channels to compare. `channels` is the list that -e gave, or NULL for all. */
#pragma once

#include "compare/result.h"
#include "compare/saved_read.h"

/* The judged channel always is. */
bool saved_is_chosen(const struct comparison *comparison, const char *channels, const char *name);

/* Refuses a name that no result holds. Returns 0, or an error from fail(). */
int saved_check_choice(const struct comparison *comparison, const struct saved *saved, const char *channels);
