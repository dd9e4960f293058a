/* The energy counters of HPE Cray nodes. They come last, for hardware that nothing finer covers. */
#include "sources/hwmon/scan.h"

#include <fnmatch.h>
#include <math.h>

#define FOLDER "/sys/cray/pm_counters"

static void add(struct scan *scan, const char *file, struct channel channel)
{
    uint64_t rate = 0;
    if (!sys_exists(FOLDER "/%s", file))
        return;
    sys_read_u64(&rate, FOLDER "/raw_scan_hz");
    channel.unit = "J";
    channel.update_period = rate ? fmax(0.1, 1 / (double)rate) : 0.1;
    channel.read_cost = 10e-6;
    struct sensor sensor = sensor_of(&scan->pool, pool_printf(&scan->pool, FOLDER "/%s", file), 1);
    sensor.never_zero = true;
    sensor_add_tried(scan->catalog, channel, sensor);
}

/* A counter covers all sockets, so it can go by a package's name only where there is one. */
static void add_component(struct scan *scan, const char *file, const char *domain, const char *of_all,
                          const char *about)
{
    if (catalog_has(scan->catalog, pool_printf(&scan->pool, "energy.%s.*", domain)))
        return;
    bool single = scan_topology(scan)->package_count == 1;
    add(scan, file,
        (struct channel){
            .name =
                single ? pool_printf(&scan->pool, "energy.%s.%d", domain, scan_package_id(scan, 0)) : of_all,
            .about = about,
            .scope = single ? SCOPE_PACKAGE : SCOPE_NODE,
            .flags = CHANNEL_COMPONENT});
}

/* Grace's rails include the memory, and a module's the GPU. */
static bool has_grace_rails(const struct catalog *catalog)
{
    return catalog_has(catalog, "energy.module.*") || catalog_has(catalog, "energy.io.*");
}

static void discover_node(struct catalog *catalog)
{
    if (!sys_exists(FOLDER))
        return;
    struct scan scan = {.catalog = catalog};
    add(&scan, "energy",
        (struct channel){.name = "energy.node",
                         .about = "the whole node, by Cray's counter",
                         .scope = SCOPE_NODE,
                         .flags = CHANNEL_WHOLE});
    if (!has_grace_rails(catalog)) {
        add_component(&scan, "cpu_energy", "package", "energy.cpus", "all CPUs, by Cray's counter");
        add_component(&scan, "memory_energy", "dram", "energy.memory", "all memory, by Cray's counter");
    }
    scan_end(&scan);
}

/* Where another source knows the GPUs, it cannot be told which counter is whose. */
static void discover_accelerators(struct catalog *catalog)
{
    struct scan scan = {.catalog = catalog};
    struct names files;
    sys_list(&scan.pool, &files, FOLDER);
    bool covered = catalog_has(catalog, "energy.gpu.*") || catalog_has(catalog, "energy.module.*");
    for (size_t i = 0; i < catalog->set.count; i++)
        covered |=
            catalog->set.items[i]->flags & CHANNEL_WITHHELD && catalog->set.items[i]->scope == SCOPE_GPU;
    bool numbered = files.count && sys_exists(FOLDER "/accel0_energy");
    for (size_t i = 0; !covered && i < files.count; i++) {
        bool is_new;
        if (fnmatch(numbered ? "accel+([0-9])_energy" : "accel_energy", files.items[i], FNM_EXTMATCH) != 0)
            continue;
        int number = catalog_gpu_number(catalog, files.items[i], &is_new);
        add(&scan, files.items[i],
            (struct channel){.name = pool_printf(&scan.pool, "energy.gpu.%d", number),
                             .about = pool_printf(&scan.pool, "an accelerator, by Cray's %s", files.items[i]),
                             .scope = SCOPE_GPU,
                             .flags = CHANNEL_COMPONENT});
    }
    scan_end(&scan);
}

/* The files are of one moment only if `freshness` stays the same while they are read. */
static bool read_counters(void *reader, uint64_t ticks, struct reading *readings)
{
    enum { TRIES = 3 };
    uint64_t before = 0;
    uint64_t after = 0;
    sys_read_u64(&after, FOLDER "/freshness");
    for (int tries = 1;; tries++) {
        before = after;
        bool all = sensors_read(reader, ticks, readings);
        sys_read_u64(&after, FOLDER "/freshness");
        if (before == after || tries == TRIES)
            return all;
    }
}

const struct source source_cray = {
    .name = "cray",
    .prefixes = (const char *const[]){"energy.", NULL},
    .discover = discover_node,
    .open = sensors_open,
    .read = read_counters,
    .close = sensors_close,
};

const struct source source_cray_accelerators = {
    .name = "cray-gpu",
    .prefixes = (const char *const[]){GPU_PREFIXES, NULL},
    .discover = discover_accelerators,
    .open = sensors_open,
    .read = read_counters,
    .close = sensors_close,
};
