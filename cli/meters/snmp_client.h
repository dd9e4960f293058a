/* SNMP requests, through net-snmp. Each client belongs to one thread. Errors come from fail(). */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { OBJECT_ID_MAX = 40 };

struct object_id {
    uint32_t parts[OBJECT_ID_MAX];
    size_t length;
};

enum snmp_version { SNMP_V1, SNMP_V2C, SNMP_V3 };

struct snmp_client {
    const char *host;
    int port;
    enum snmp_version version;
    const char *community;
    const char *user, *context;
    const char *auth_protocol, *auth_passphrase; /* no passphrase: no authentication */
    const char *priv_protocol, *priv_passphrase; /* no passphrase: no encryption */
    const char *silence_hint;                    /* what else to check when nothing answers */
    struct snmp_link *link;                      /* opened by the first request */
};

/* Whether net-snmp can be used. */
int snmp_client_load(void);

/* Returns -ENOENT if the agent lacks one of the objects. A value that is not a number is NAN. */
int snmp_client_get(struct snmp_client *client, const struct object_id *ids, size_t count, double *values);
/* Moves `id` to the next object. Returns -ENOENT past the last. */
int snmp_client_next(struct snmp_client *client, struct object_id *id, double *value);
