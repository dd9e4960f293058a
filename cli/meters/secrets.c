#include "meters/secrets.h"

#include "base/text.h"

#include <string.h>
#include <unistd.h>

static struct pool pool;
static const char **taken;
static size_t taken_count;

void secrets_take(void)
{
    char **kept = environ;
    for (char **entry = environ; *entry; entry++) {
        if (!starts_with(*entry, "ERGMETER_SNMP_") && !starts_with(*entry, "ERGMETER_REDFISH_")) {
            *kept++ = *entry;
            continue;
        }
        const char **grown = pool_grow(&pool, taken, taken_count, sizeof(*taken));
        if (grown) {
            taken = grown;
            taken[taken_count++] = pool_string(&pool, *entry);
        }
        /* /proc/PID/environ shows these very bytes. */
        explicit_bzero(*entry, strlen(*entry));
    }
    *kept = NULL;
}

const char *const *secrets_for_ergmeter(struct pool *into)
{
    const char **variables = pool_alloc(into, (taken_count + 1) * sizeof(*variables));
    for (size_t i = 0; variables && i < taken_count; i++)
        variables[i] = taken[i];
    return variables;
}

static const char *value_after(const char *prefix)
{
    for (size_t i = 0; i < taken_count; i++)
        if (starts_with(taken[i], prefix) && taken[i][strlen(prefix)])
            return taken[i] + strlen(prefix);
    return NULL;
}

const char *secret_of(const char *name, int meter)
{
    char prefix[64];
    snprintf(prefix, sizeof(prefix), "%s_%d=", name, meter);
    const char *own = value_after(prefix);
    snprintf(prefix, sizeof(prefix), "%s=", name);
    return own ? own : value_after(prefix);
}
