/* Every temperature, power and energy sensor in hwmon, and every thermal zone. None of these enters `energy`.
 */
#include "sources/hwmon/cpu_temperature.h"

static void add_input(struct scan *scan, const struct chip *chip, const struct input *input)
{
    struct pool *pool = &scan->pool;
    struct channel channel = input_channel(scan, chip, input);
    channel.name = pool_printf(pool, "%s.%s.%s", input->type == INPUT_TEMPERATURE ? "temperature" : "sensor",
                               chip->key, input->key);
    channel.about = pool_printf(pool, "%s of %s", input->stem, chip->key);
    channel.scope = SCOPE_NODE;
    sensor_add(scan->catalog, channel, input->sensor);
    if (input->type != INPUT_POWER)
        return;
    channel.name = pool_printf(pool, "%s.energy", channel.name);
    channel.about = pool_printf(pool, "%s, integrated", channel.about);
    channel.unit = "J";
    channel.kind = CHANNEL_INTEGRAL;
    sensor_add(scan->catalog, channel, input->sensor);
}

static void add_chips(struct scan *scan, bool slow)
{
    for (size_t c = 0; c < scan->chip_count; c++) {
        struct chip *chip = &scan->chips[c];
        if (chip->is_slow != slow)
            continue;
        scan_inputs(scan, chip);
        for (size_t i = 0; i < chip->input_count; i++)
            if (!chip->inputs[i].named)
                add_input(scan, chip, &chip->inputs[i]);
    }
}

static void discover_quick(struct catalog *catalog)
{
    struct scan scan = {.catalog = catalog};
    scan_chips(&scan, HWMON_FOLDER);
    scan_zones(&scan);
    add_cpu_temperatures(&scan);
    add_chips(&scan, false);
    for (size_t i = 0; i < scan.zone_count; i++) {
        struct channel channel = zone_channel();
        channel.name = pool_printf(&scan.pool, "temperature.zone.%s", scan.zones[i].key);
        channel.about = "a thermal zone";
        sensor_add(catalog, channel, zone_sensor(&scan, &scan.zones[i]));
    }
    catalog_add_missing(catalog, "temperature.package.*", CELSIUS,
                        "no driver shows the CPU packages' temperatures", NULL);
    catalog_add_missing(catalog, "temperature.core.*", CELSIUS, "no driver shows each core's temperature",
                        NULL);
    catalog_add_missing(catalog, "temperature.*", CELSIUS, "the kernel shows no temperature sensors", NULL);
    catalog_add_missing(catalog, "sensor.*", "", "hwmon shows no power or energy sensors", NULL);
    scan_end(&scan);
}

static void discover_slow(struct catalog *catalog)
{
    struct scan scan = {.catalog = catalog};
    scan_chips(&scan, HWMON_FOLDER);
    add_chips(&scan, true);
    scan_end(&scan);
}

static const char *const prefixes[] = {"temperature.", "sensor.", NULL};

/* A source's channels are read together, so disks and chips of unknown speed have their own. */
const struct source source_hwmon = {
    .name = "hwmon", .prefixes = prefixes, .discover = discover_quick, SENSOR_READER};
const struct source source_hwmon_slow = {
    .name = "hwmon-slow", .prefixes = prefixes, .discover = discover_slow, SENSOR_READER};
