/* AMD's and Intel's GPUs, through the files of amdgpu, i915 and xe. */
#include "sources/hwmon/scan.h"

#include <stdlib.h>
#include <string.h>

#define FOLDER "/sys/class/drm"

struct card {
    struct scan *scan;
    const char *folder, *device, *hwmon, *driver, *address, *pci_id;
    int number;
};

enum quantity {
    ENERGY,
    POWER,
    POWER_LIMIT,
    TEMPERATURE,
    FREQUENCY,
    MEMORY_FREQUENCY,
    UTILIZATION,
    MEMORY_USED
};

static const struct {
    const char *before, *after, *unit, *about;
} quantities[] = {
    [ENERGY] = {"energy.gpu.", "", "J", "the energy"},
    [POWER] = {"gpu.", ".power", "W", "the power"},
    [POWER_LIMIT] = {"gpu.", ".power-limit", "W", "the power limit"},
    [TEMPERATURE] = {"temperature.gpu.", "", CELSIUS, "the temperature"},
    [FREQUENCY] = {"frequency.gpu.", "", "Hz", "the clock"},
    [MEMORY_FREQUENCY] = {"gpu.", ".memory-frequency", "Hz", "the memory clock"},
    [UTILIZATION] = {"gpu.", ".utilization", "fraction", "the busy share"},
    [MEMORY_USED] = {"gpu.", ".memory-used", "B", "the memory in use"},
};

/* Of several files for one quantity, the first that works serves. */
static const struct level {
    const char *driver;
    enum quantity quantity;
    bool in_hwmon;
    const char *file;
    double scale;
} levels[] = {
    {"amdgpu", POWER, true, "power1_average", 1e-6},
    {"amdgpu", POWER, true, "power1_input", 1e-6},
    {"amdgpu", POWER_LIMIT, true, "power1_cap", 1e-6},
    {"amdgpu", TEMPERATURE, true, "temp1_input", 1e-3},
    {"amdgpu", TEMPERATURE, true, "temp2_input", 1e-3},
    {"amdgpu", FREQUENCY, true, "freq1_input", 1},
    {"amdgpu", MEMORY_FREQUENCY, true, "freq2_input", 1},
    {"amdgpu", UTILIZATION, false, "device/gpu_busy_percent", 0.01},
    {"amdgpu", MEMORY_USED, false, "device/mem_info_vram_used", 1},
    {"i915", POWER_LIMIT, true, "power1_max", 1e-6},
    {"i915", TEMPERATURE, true, "temp1_input", 1e-3},
    {"i915", FREQUENCY, false, "gt_act_freq_mhz", 1e6},
    {"xe", POWER_LIMIT, true, "power1_max", 1e-6},
    {"xe", POWER_LIMIT, true, "power2_max", 1e-6},
    {"xe", TEMPERATURE, true, "temp2_input", 1e-3},
    {"xe", FREQUENCY, false, "device/tile0/gt0/freq0/act_freq", 1e6},
};

static struct channel card_channel(const struct card *card, enum quantity quantity)
{
    struct pool *pool = &card->scan->pool;
    return (struct channel){
        .name = pool_printf(pool, "%s%d%s", quantities[quantity].before, card->number,
                            quantities[quantity].after),
        .unit = quantities[quantity].unit,
        .about = pool_printf(pool, "%s of the %s GPU at %s", quantities[quantity].about, card->driver,
                             card->address),
        .kind = CHANNEL_LEVEL,
        .scope = SCOPE_GPU,
        .update_period = 0.1,
        .read_cost = 30e-6,
    };
}

static void include_if_there(const struct card *card, struct sensor *sensor, const char *folder,
                             const char *file)
{
    struct pool *pool = &card->scan->pool;
    sensor->runtime_status = pool_printf(pool, "%s/power/runtime_status", card->device);
    if (folder && sys_exists("%s/%s", folder, file))
        sensor_include(pool, sensor, pool_printf(pool, "%s/%s", folder, file));
}

/* An APU shows a north bridge's voltage, or no memory clock. The MI300A is told only by its id. */
static bool is_apu(const struct card *card)
{
    return strcmp(scan_text(card->scan, card->hwmon, "/in1_label"), "vddnb") == 0 ||
           !sys_exists("%s/freq2_input", card->hwmon) || strcmp(card->pci_id, "1002:74A0") == 0;
}

static void add_level(const struct card *card, const struct level *level)
{
    struct sensor sensor = {.scale = level->scale,
                            .never_zero = level->quantity == POWER || level->quantity == POWER_LIMIT};
    include_if_there(card, &sensor, level->in_hwmon ? card->hwmon : card->folder, level->file);
    if (!sensor.files.count)
        return;
    /* Every run looks for GPUs, and each read is a message to the firmware. */
    (level->quantity == POWER ? sensor_add_tried : sensor_add)(card->scan->catalog,
                                                               card_channel(card, level->quantity), sensor);
    if (level->quantity != POWER)
        return;
    struct channel energy = card_channel(card, ENERGY);
    energy.kind = CHANNEL_INTEGRAL;
    if (is_apu(card))
        energy.reason = "an APU's reading includes its CPU";
    else
        energy.flags = CHANNEL_COMPONENT;
    sensor_add_tried(card->scan->catalog, energy, sensor);
}

/* Only Intel's discrete GPUs have these. Some count for their package, while the card's counter stays 0. */
static void add_counter(const struct card *card)
{
    struct sensor sensor = {.combine = SENSOR_FIRST_NONZERO, .scale = 1e-6};
    include_if_there(card, &sensor, card->hwmon, "energy1_input");
    include_if_there(card, &sensor, card->hwmon, "energy2_input");
    struct channel energy = card_channel(card, ENERGY);
    energy.kind = CHANNEL_COUNTER;
    energy.flags = CHANNEL_COMPONENT;
    sensor_add_tried(card->scan->catalog, energy, sensor);
}

static void add_card(struct card *card)
{
    struct scan *scan = card->scan;
    bool is_new;
    card->number = catalog_gpu_number(scan->catalog, card->address, &is_new);
    scan_chips(scan, pool_printf(&scan->pool, "%s/hwmon", card->device));
    for (size_t i = 0; i < scan->chip_count; i++)
        if (strcmp(scan->chips[i].driver, card->driver) == 0)
            card->hwmon = scan->chips[i].folder;
    if (strcmp(card->driver, "amdgpu") != 0)
        add_counter(card);
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (strcmp(levels[i].driver, card->driver) == 0)
            add_level(card, &levels[i]);
}

static const char *uevent_field(struct pool *pool, const char *uevent, const char *key)
{
    const char *at = strstr(uevent, key);
    return at ? pool_printf(pool, "%.*s", (int)strcspn(at + strlen(key), "\n"), at + strlen(key)) : "";
}

static bool identify(struct scan *scan, const char *entry, struct card *card)
{
    struct pool *pool = &scan->pool;
    char uevent[512];
    if (!starts_with(entry, "card") || strchr(entry, '-') ||
        sys_read_text(uevent, sizeof(uevent), FOLDER "/%s/device/uevent", entry) < 0)
        return false;
    *card = (struct card){.scan = scan,
                          .folder = pool_printf(pool, FOLDER "/%s", entry),
                          .device = pool_printf(pool, FOLDER "/%s/device", entry),
                          .driver = uevent_field(pool, uevent, "DRIVER="),
                          .address = uevent_field(pool, uevent, "PCI_SLOT_NAME="),
                          .pci_id = uevent_field(pool, uevent, "PCI_ID=")};
    for (size_t i = 0; *card->address && i < COUNT_OF(levels); i++)
        if (strcmp(levels[i].driver, card->driver) == 0)
            return true;
    return false;
}

static int compare_addresses(const void *a, const void *b)
{
    return strcmp(((const struct card *)a)->address, ((const struct card *)b)->address);
}

static void discover(struct catalog *catalog)
{
    struct scan scan = {.catalog = catalog};
    struct names entries;
    sys_list(&scan.pool, &entries, FOLDER);
    struct card *cards = entries.count ? pool_alloc(&scan.pool, entries.count * sizeof(*cards)) : NULL;
    size_t count = 0;
    for (size_t i = 0; cards && i < entries.count; i++)
        count += identify(&scan, entries.items[i], &cards[count]);
    if (count)
        qsort(cards, count, sizeof(*cards), compare_addresses);
    for (size_t i = 0; i < count; i++)
        add_card(&cards[i]);
    scan_end(&scan);
}

const struct source source_drm = {
    .name = "drm",
    .prefixes = (const char *const[]){GPU_PREFIXES, NULL},
    .discover = discover,
    SENSOR_READER,
};
