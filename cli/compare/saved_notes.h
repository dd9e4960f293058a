/* What a reader must know about saved results before trusting their comparison. */
#pragma once

#include "compare/result.h"
#include "compare/saved_read.h"

void saved_add_notes(struct comparison *comparison, const struct saved *saved, const char *channels);
