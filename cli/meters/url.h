/* A meter's address: SCHEME://HOST[:PORT][/PATH][?KEY=VALUE&...]. */
#pragma once

#include "base/pool.h"

enum { URL_MOST_KEYS = 8 };

struct url_rules {
    const char *keys[URL_MOST_KEYS]; /* those allowed */
    const char *secrets;             /* the variables that hold its secrets, for messages */
};

struct url {
    const char *host;                  /* an IPv6 address is without its brackets */
    const char *authority;             /* the host as it was written */
    int port;                          /* 0 if none was given */
    const char *path;                  /* "" if none was given */
    const char *values[URL_MOST_KEYS]; /* in the order of the keys; NULL where not given */
    const char *label;                 /* all before the ? */
};

/* Returns 0, or an error from fail(), which repeats none of `spec`: a mistake may be a misplaced secret. */
int url_parse(struct url *url, const char *spec, const struct url_rules *rules, struct pool *pool);
