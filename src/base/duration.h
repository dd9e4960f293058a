/* Times as users write them. */
#pragma once

/* Such as 500ms, 2s or 1.5min. Returns 0, or an error from fail(). */
int parse_duration(const char *string, double *seconds);
