/* Finds by watching how far behind a stepping counter is. */
#pragma once

#include "core/readers.h"

/* Replaces LAG_TO_BE_MEASURED in an open group, which takes a few milliseconds. `readings` is scratch space.
 */
void lag_measure(const struct readers *readers, const struct reader_group *group, struct reading *readings);
