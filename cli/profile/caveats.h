/* What a profile lacks, in sentences. */
#pragma once

#include "profile/result.h"

void profile_warn(struct profile *profile, struct pool *pool, const char *format, ...) PRINTF_LIKE(3, 4);
/* While the collector still has its files. `counted` is the event's total over the command. */
void profile_add_caveats(struct profile *profile, double counted, struct pool *pool);
