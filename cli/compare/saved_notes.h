/* What a reader must know about saved results before trusting their comparison. */
#pragma once

#include "compare/result.h"
#include "compare/saved_read.h"

void saved_add_notes(struct comparison *comparison, const struct saved *saved, const char *channels);

/* Whether a list that -e gave, or NULL for all, takes a channel. The judged channel is always taken. */
bool saved_is_chosen(const struct comparison *comparison, const char *channels, const char *name);
bool saved_list_takes(const char *channels, const char *name);
