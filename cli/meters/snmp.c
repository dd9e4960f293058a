/* snmp://HOST[:PORT], a PDU or anything else that gives its power by SNMP. */
#include "base/error.h"
#include "meters/pdu.h"
#include "meters/poller.h"
#include "meters/secrets.h"
#include "meters/url.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <strings.h>

enum { USUAL_PORT = 161, SHORTEST_PASSPHRASE = 8 };
enum key { OUTLETS, OID, SCALE, VERSION, AUTH, PRIV, CONTEXT };

static const struct url_rules rules = {
    {"outlets", "oid", "scale", "version", "auth", "priv", "context"},
    "ERGMETER_SNMP_COMMUNITY, or ERGMETER_SNMP_USER, ERGMETER_SNMP_AUTH_PASSPHRASE and "
    "ERGMETER_SNMP_PRIV_PASSPHRASE",
};

struct snmp_meter {
    struct snmp_client client;
    struct cpu_list outlets;
    struct pdu_objects objects;
};

static int poll_pdu(struct poller *poller)
{
    struct snmp_meter *meter = poller->state;
    double watts = 0;
    int result = meter->objects.count ? 0 : pdu_find(&meter->client, &meter->outlets, &meter->objects);
    if (result == 0)
        result = pdu_read(&meter->client, &meter->objects, &watts);
    return result < 0 ? result : poller_publish(poller, watts);
}

static int parse_outlets(struct cpu_list *outlets, const char *given)
{
    if (given && (cpu_list_parse(outlets, given) < 0 || !cpu_list_count(outlets)))
        return fail(EINVAL, "outlets= takes numbers and ranges below %d, such as 1,2 or 5-8", MAX_CPUS);
    if (cpu_list_count(outlets) > MOST_OUTLETS)
        return fail(E2BIG, "too many outlets: the limit is %d", MOST_OUTLETS);
    return 0;
}

static int add_object(struct pdu_objects *objects, struct object_id id, int outlet, double scale)
{
    if (objects->count == MOST_OUTLETS)
        return fail(E2BIG, "too many objects: the limit is %d", MOST_OUTLETS);
    if (outlet >= 0)
        id.parts[id.length++] = (uint32_t)outlet;
    objects->ids[objects->count] = id;
    objects->scales[objects->count++] = scale;
    return 0;
}

static int parse_objects(struct snmp_meter *meter, const struct url *url)
{
    const char *at = url->values[OID];
    if (!at)
        return url->values[SCALE] ? fail(EINVAL, "scale= goes with oid=") : 0;
    char *end;
    double scale = parse_double(url->values[SCALE] ? url->values[SCALE] : "1", &end);
    if (*end || !isfinite(scale) || scale <= 0)
        return fail(EINVAL, "scale= takes the watts for one count, such as 0.1");
    int result = 0;
    do {
        struct object_id id = {0};
        at = object_id_extend(&id, at + (*at == '.'));
        if (!at || (*at && *at != ',') || id.length < 2 || id.length == OBJECT_ID_MAX || id.parts[0] > 2)
            return fail(EINVAL, "oid= takes up to %d numbers, such as 1.3.6.1.4.1.318.1.1.12.1.16.0",
                        OBJECT_ID_MAX - 1);
        int outlet = cpu_list_next(&meter->outlets, -1);
        do
            result = add_object(&meter->objects, id, outlet, scale);
        while (result == 0 && (outlet = cpu_list_next(&meter->outlets, outlet)) >= 0);
    } while (result == 0 && *at++);
    return result;
}

/* The name as net-snmp spells it, or NULL. The first is the default. */
static const char *protocol_named(const char *given, const char *const *names)
{
    char plain[16] = "";
    for (size_t length = 0; given && *given && length < sizeof(plain) - 1; given++)
        if (*given != '-')
            plain[length++] = *given;
    while (given && *names && strcasecmp(plain, *names) != 0)
        names++;
    return *names;
}

static int parse_security(struct snmp_client *client, const struct url *url, int number)
{
    static const char *const hashes[] = {"SHA", "MD5", "SHA224", "SHA256", "SHA384", "SHA512", NULL};
    static const char *const ciphers[] = {"AES", "DES", "AES128", "AES192", "AES256", NULL};
    const char *auth = client->auth_passphrase = secret_of("ERGMETER_SNMP_AUTH_PASSPHRASE", number);
    const char *priv = client->priv_passphrase = secret_of("ERGMETER_SNMP_PRIV_PASSPHRASE", number);
    client->context = url->values[CONTEXT] ? url->values[CONTEXT] : "";
    client->silence_hint = "the user, protocols, passphrases and context";
    if (!(client->auth_protocol = protocol_named(url->values[AUTH], hashes)))
        return fail(EINVAL, "auth= takes MD5, SHA, SHA224, SHA256, SHA384 or SHA512");
    if (!(client->priv_protocol = protocol_named(url->values[PRIV], ciphers)))
        return fail(EINVAL, "priv= takes DES, AES, AES192 or AES256");
    if (!client->user)
        return fail(EINVAL, "SNMP version 3 needs ERGMETER_SNMP_USER");
    if (!auth && (priv || url->values[AUTH]))
        return fail(EINVAL, "authentication and encryption need ERGMETER_SNMP_AUTH_PASSPHRASE");
    if (!priv && url->values[PRIV])
        return fail(EINVAL, "priv= needs ERGMETER_SNMP_PRIV_PASSPHRASE");
    if ((auth && strlen(auth) < SHORTEST_PASSPHRASE) || (priv && strlen(priv) < SHORTEST_PASSPHRASE))
        return fail(EINVAL, "an SNMP passphrase has at least %d characters", SHORTEST_PASSPHRASE);
    return 0;
}

static int parse_access(struct snmp_client *client, const struct url *url, int number)
{
    const char *community = secret_of("ERGMETER_SNMP_COMMUNITY", number);
    *client = (struct snmp_client){
        .host = url->host,
        .port = url->port ? url->port : USUAL_PORT,
        .community = community ? community : "public",
        .user = secret_of("ERGMETER_SNMP_USER", number),
        .silence_hint = community ? "ERGMETER_SNMP_COMMUNITY, or try version=1"
                                  : "set ERGMETER_SNMP_COMMUNITY, or try version=1",
    };
    bool has_v3_keys = url->values[AUTH] || url->values[PRIV] || url->values[CONTEXT];
    const char *version = url->values[VERSION];
    if (!version)
        version = has_v3_keys || (client->user && !community) ? "3" : "2c";
    version += *version == 'v';
    if (strcmp(version, "3") == 0) {
        client->version = SNMP_V3;
        return parse_security(client, url, number);
    }
    if (strcmp(version, "1") != 0 && strcmp(version, "2c") != 0 && strcmp(version, "2") != 0)
        return fail(EINVAL, "version= takes 1, 2c or 3");
    client->version = *version == '1' ? SNMP_V1 : SNMP_V2C;
    return has_v3_keys ? fail(EINVAL, "auth=, priv= and context= go with version=3") : 0;
}

int snmp_prepare(struct poller *poller, const char *spec)
{
    struct url url;
    struct snmp_meter *meter = pool_alloc(&poller->pool, sizeof(*meter));
    if (!meter)
        return fail_no_memory();
    int result = url_parse(&url, spec, &rules, &poller->pool);
    if (result == 0 && *url.path && strcmp(url.path, "/") != 0)
        result = fail(EINVAL, "snmp:// takes no path: give an object as ?oid=");
    if (result == 0)
        result = parse_outlets(&meter->outlets, url.values[OUTLETS]);
    if (result == 0)
        result = parse_objects(meter, &url);
    if (result == 0)
        result = parse_access(&meter->client, &url, poller->number);
    if (result < 0)
        return result;
    const char *outlets = url.values[OUTLETS];
    poller->label = outlets ? pool_printf(&poller->pool, "%s?outlets=%s", url.label, outlets) : url.label;
    poller->state = meter;
    poller->poll = poll_pdu;
    return 0;
}
