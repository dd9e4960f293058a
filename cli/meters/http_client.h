/* GET requests to one server, through libcurl. Each client belongs to one thread. Errors come from fail(). */
#pragma once

#include "base/text.h"

struct http_client {
    const char *origin;       /* such as https://host:443 */
    const char *short_origin; /* the same, without the port if that is the scheme's own */
    const char *user, *password;
    const char *ca_file; /* NULL for the system's */
    bool is_insecure;
    void *transfer, *transfers; /* opened by the first request */
};

/* Whether libcurl can be used. */
int http_client_load(void);

/* The path in a link or redirect, or NULL if it leads to another server. */
const char *http_client_path(const struct http_client *client, const char *link);

/* Returns -ENOENT for status 404, and -EACCES for 401 and 403. */
int http_client_get(struct http_client *client, const char *path, struct text *body);
