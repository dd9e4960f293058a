/* Reads a line that some tool printed as watts. */
#pragma once

/*
 * Takes [LABEL: or LABEL=] NUMBER [UNIT]. A bare number is multiplied by `*bare_scale`, which a header such
 * as "power [mW]" sets. Returns 0; -ENODATA for a blank line; or another error from fail() that quotes the
 * line.
 */
int watts_parse(const char *line, double *bare_scale, double *watts);
