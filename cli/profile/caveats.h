/* What a profile lacks, in sentences. */
#pragma once

#include "profile/result.h"

void profile_warn(struct profile *profile, struct pool *pool, const char *format, ...) PRINTF_LIKE(3, 4);
/* How much of `counted`, the event's total over the command, no sample stands for; 0 if it is slight. */
double profile_unsampled(const struct collector *collector, double counted);
/* While the collector still has its files. */
void profile_add_caveats(struct profile *profile, double counted, struct pool *pool);
