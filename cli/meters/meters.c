#include "meters/meters.h"

#include "base/error.h"
#include "base/text.h"
#include "core/catalog.h"
#include "meters/poller.h"
#include "os/clock.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

enum { MOST_METERS = 16 };

static const double USUAL_PERIOD = 1, SHORTEST_PERIOD = 0.1, LONGEST_PERIOD = 600;

static const struct {
    const char *prefix;
    int (*prepare)(struct poller *poller, const char *spec);
} kinds[] = {
    {"snmp://", snmp_prepare},
    {"redfish://", redfish_prepare},
    {"redfish+http://", redfish_prepare},
    {"command:", shell_prepare},
};

static struct poller pollers[MOST_METERS];
static size_t poller_count;
/* Why each gave no first reading, or "". */
static char failures[MOST_METERS][2 * PROBLEM_MAX];

struct reader {
    size_t count;
    struct poller *pollers[MOST_METERS];
    char gap_causes[MOST_METERS][PROBLEM_MAX];
};

static void start_all(void)
{
    double started = clock_seconds();
    for (size_t i = 0; i < poller_count; i++)
        poller_start(&pollers[i]);
    for (size_t i = 0; i < poller_count; i++)
        if (poller_await(&pollers[i], started) < 0)
            snprintf(failures[i], sizeof(failures[i]), "%s", erg_error());
}

static void add_channel(struct catalog *catalog, struct channel channel, const char *failure)
{
    channel.unit = "J";
    channel.scope = SCOPE_NODE;
    if (*failure) {
        channel_disable(&channel, failure, NULL);
        channel.flags |= CHANNEL_FAULTY | CHANNEL_WITHHELD;
    }
    catalog_add(catalog, &channel);
}

static struct channel channel_of(const struct poller *poller, struct pool *pool)
{
    bool is_alone = poller_count == 1;
    return (struct channel){
        .name = is_alone ? "energy.node" : pool_printf(pool, "energy.node.%d", poller->number),
        .about = pool_printf(pool, "outside meter: %s", poller->label),
        .inside = is_alone ? NULL : "energy.node",
        .kind = CHANNEL_INTEGRAL,
        .flags = is_alone ? CHANNEL_WHOLE : 0,
        .update_period = poller->period,
        .detail = poller,
    };
}

static void discover(struct catalog *catalog)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_all);
    struct text parts = {0};
    const char *failure = "";
    for (size_t i = 0; i < poller_count; i++) {
        struct channel channel = channel_of(&pollers[i], &catalog->set.pool);
        add_channel(catalog, channel, failures[i]);
        text_printf(&parts, "%s%s", i ? " " : "", channel.name);
        /* Some of a machine's supplies are not the machine. */
        failure = *failure ? failure : failures[i];
    }
    struct channel sum = {.name = "energy.node",
                          .about = "the outside meters, added",
                          .parts = text_string(&parts),
                          .kind = CHANNEL_SUM,
                          .flags = CHANNEL_WHOLE};
    if (poller_count > 1)
        add_channel(catalog, sum, failure);
    text_free(&parts);
}

static void *open_meters(struct channel *const *channels, size_t count, const struct target *target,
                         struct pool *pool)
{
    (void)target;
    struct reader *reader = pool_alloc(pool, sizeof(*reader));
    for (size_t i = 0; reader && i < count; i++)
        reader->pollers[reader->count++] = (struct poller *)channels[i]->detail;
    return reader;
}

static bool read_meters(void *opened, uint64_t ticks, struct reading *readings)
{
    (void)ticks;
    struct reader *reader = opened;
    bool all_fresh = true;
    for (size_t i = 0; i < reader->count; i++) {
        bool fresh = poller_latest(reader->pollers[i], &readings[i].level, reader->gap_causes[i]);
        readings[i].error = fresh ? 0 : ENODATA;
        all_fresh &= fresh;
    }
    return all_fresh;
}

/* The value says how long its gaps were, but has no room for their cause. */
static void close_meters(void *opened)
{
    const struct reader *reader = opened;
    for (size_t i = 0; i < reader->count; i++)
        if (*reader->gap_causes[i])
            complain(0, "%s missed readings: %s", reader->pollers[i]->label, reader->gap_causes[i]);
}

static const struct source source_meter = {
    .name = "meter",
    .prefixes = (const char *const[]){"energy.node", NULL},
    .discover = discover,
    .open = open_meters,
    .read = read_meters,
    .close = close_meters,
};

static int parse_period(const char *given, double *period)
{
    *period = USUAL_PERIOD;
    int result = given ? parse_duration(given, period) : 0;
    if (result == 0 && (*period < SHORTEST_PERIOD || *period > LONGEST_PERIOD))
        return fail(EINVAL, "--meter-period must be from 100ms to 10min, not %s", given);
    return result;
}

static int prepare(struct poller *poller, const char *spec)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (strncasecmp(spec, kinds[i].prefix, strlen(kinds[i].prefix)) == 0) {
            int result = kinds[i].prepare(poller, spec);
            return poller->pool.failed ? fail_no_memory() : result;
        }
    }
    return fail(EINVAL, "--meter takes snmp://HOST, redfish://HOST, redfish+http://HOST or command:CMD");
}

int meters_apply(const struct arguments *arguments)
{
    const char *given_period = option_value(arguments, "meter-period");
    if (!option_value(arguments, "meter"))
        return given_period ? fail(EINVAL, "--meter-period needs a --meter") : 0;
    if (poller_count)
        return 0;
    if (option_nth(arguments, "meter", MOST_METERS))
        return fail(E2BIG, "too many meters: the limit is %d", MOST_METERS);
    double period;
    int result = parse_period(given_period, &period);
    size_t count = 0;
    for (const char *spec; result == 0 && (spec = option_nth(arguments, "meter", count)); count++) {
        for (size_t earlier = 0; earlier < count; earlier++)
            if (strcmp(spec, option_nth(arguments, "meter", earlier)) == 0)
                return fail(EINVAL, "the same --meter is given twice, and would be counted twice");
        pollers[count] = (struct poller){.number = (int)count, .period = period};
        result = prepare(&pollers[count], spec);
    }
    if (result < 0)
        return result;
    poller_count = count;
    source_register(&source_meter);
    return 0;
}
