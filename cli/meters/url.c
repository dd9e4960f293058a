#include "meters/url.h"

#include "base/error.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_URL = 2048, HIGHEST_PORT = 65535 };

static const char NAME_CHARACTERS[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_";

static int parse_host(struct url *url, const char **cursor, struct pool *pool)
{
    const char *at = *cursor;
    size_t length = strspn(at, NAME_CHARACTERS);
    url->host = pool_printf(pool, "%.*s", (int)length, at);
    if (*at == '[') {
        struct in6_addr address;
        length = strcspn(at, "]");
        url->host = pool_printf(pool, "%.*s", (int)length - 1, at + 1);
        if (!at[length++] || inet_pton(AF_INET6, url->host, &address) != 1)
            return fail(EINVAL, "--meter needs an IPv6 address between [ and ]");
    }
    if (!length)
        return fail(EINVAL, "--meter needs a host after ://; there is no default");
    url->authority = pool_printf(pool, "%.*s", (int)length, at);
    at += length;
    if (*at == ':') {
        size_t digits = strspn(++at, "0123456789");
        long port = digits ? strtol(at, NULL, 10) : 0;
        at += digits;
        if (port < 1 || port > HIGHEST_PORT || !strchr("/?", *at))
            return fail(EINVAL, "the port of --meter must be from 1 to %d; an IPv6 address goes in [ ]",
                        HIGHEST_PORT);
        url->port = (int)port;
    }
    *cursor = at;
    return strchr("/?", *at) ? 0 : fail(EINVAL, "the host of --meter is not a name or an address");
}

static int fail_unknown_key(const struct url_rules *rules, struct pool *pool)
{
    const char *keys = rules->keys[0];
    for (size_t i = 1; i < URL_MOST_KEYS && rules->keys[i]; i++)
        keys = pool_printf(pool, "%s, %s", keys, rules->keys[i]);
    return fail(EINVAL, "--meter has an unknown parameter: this kind takes %s. Secrets go in %s", keys,
                rules->secrets);
}

static int parse_parameter(struct url *url, const char *at, size_t length, const struct url_rules *rules,
                           struct pool *pool)
{
    size_t key_length = strcspn(at, "=&");
    for (size_t i = 0; i < URL_MOST_KEYS && rules->keys[i]; i++) {
        const char *key = rules->keys[i];
        if (strlen(key) != key_length || !starts_with(at, key))
            continue;
        if (url->values[i])
            return fail(EINVAL, "--meter has %s= twice", key);
        if (length <= key_length + 1)
            return fail(EINVAL, "--meter needs a value after %s=", key);
        url->values[i] = pool_printf(pool, "%.*s", (int)(length - key_length - 1), at + key_length + 1);
        return 0;
    }
    return fail_unknown_key(rules, pool);
}

int url_parse(struct url *url, const char *spec, const struct url_rules *rules, struct pool *pool)
{
    *url = (struct url){0};
    if (strlen(spec) > LONGEST_URL)
        return fail(E2BIG, "--meter is too long: the limit is %d bytes", LONGEST_URL);
    /* Anywhere, since a password may itself hold a / or a ?. */
    if (strchr(spec, '@'))
        return fail(EINVAL, "--meter must not hold a user or secret, which others could see: use %s",
                    rules->secrets);
    const char *at = strstr(spec, "://") + strlen("://");
    int result = parse_host(url, &at, pool);
    if (result < 0)
        return result;
    size_t length = strcspn(at, "?");
    url->path = pool_printf(pool, "%.*s", (int)length, at);
    at += length;
    url->label = pool_printf(pool, "%.*s", (int)(at - spec), spec);
    for (; result == 0 && *at; at += length) {
        length = strcspn(++at, "&");
        result = length ? parse_parameter(url, at, length, rules, pool) : 0;
    }
    return result;
}
