/* The INA3221 monitors of NVIDIA's Jetson modules, through hwmon or the older IIO driver. */
#include "sources/hwmon/rails.h"

#include <fnmatch.h>
#include <string.h>

#define IIO_FOLDER "/sys/bus/iio/devices"
#define MODULE "energy.module.0"

enum { MOST_RAILS = 32, MOST_PARTS = 6, RAILS_OF_A_CHIP = 3 };

/* A module is known by having all of `parts`, which add up to it. The rails in `inner` are not added. */
static const struct board {
    const char *parts[MOST_PARTS + 1], *inner;
    bool has_input_monitor; /* an INA238 before the module and its carrier board */
} boards[] = {
    /* TX1, TX2, Xavier NX, Orin NX and Orin Nano */
    {{"VDD_IN"}, "VDD_@(CPU|GPU|SOC|CPU_GPU|CPU_GPU_CV|SYS_CPU|SYS_GPU|SYS_SOC|SYS_DDR)", false},
    /* Nano */
    {{"POM_5V_IN"}, "POM_5V_@(CPU|GPU)", false},
    /* AGX Xavier */
    {{"GPU", "CPU", "SOC", "CV", "VDDRQ", "SYS5V"}, "", false},
    /* AGX Orin */
    {{"VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"}, "VDDQ_VDD2_1V8AO", false},
    /* Thor */
    {{"VDD_GPU", "VDD_CPU_SOC_MSS", "VIN_SYS_5V0"}, "", true},
};

struct rails {
    struct rail {
        const char *label;
        struct channel channel;
        struct sensor sensor;
    } items[MOST_RAILS];
    size_t count;
};

static void note_rail(struct scan *scan, struct rails *rails, const struct chip *chip,
                      const struct input *input)
{
    if (input->type == INPUT_POWER && *input->label && rails->count < MOST_RAILS)
        rails->items[rails->count++] =
            (struct rail){input->label, rail_channel(scan, chip, input), input->sensor};
}

static void find_iio_rails(struct scan *scan, struct rails *rails)
{
    static const struct chip chip = {.read_cost = 100e-6};
    struct pool *pool = &scan->pool;
    struct names devices;
    sys_list(pool, &devices, IIO_FOLDER);
    for (size_t d = 0; d < devices.count; d++) {
        const char *folder = pool_printf(pool, IIO_FOLDER "/%s", devices.items[d]);
        for (int i = 0; i < RAILS_OF_A_CHIP; i++) {
            const struct input input = {
                .type = INPUT_POWER,
                .label = scan_text(scan, folder, pool_printf(pool, "/rail_name_%d", i)),
                .sensor = sensor_of(pool, pool_printf(pool, "%s/in_power%d_input", folder, i), 1e-3),
                .update_period = 0.1};
            note_rail(scan, rails, &chip, &input);
        }
    }
}

static const struct rail *find_rail(const struct rails *rails, const char *label)
{
    for (size_t i = 0; i < rails->count; i++)
        if (strcmp(rails->items[i].label, label) == 0)
            return &rails->items[i];
    return NULL;
}

static const struct board *find_board(const struct rails *rails)
{
    for (size_t i = 0; i < COUNT_OF(boards); i++) {
        const char *const *part = boards[i].parts;
        while (*part && find_rail(rails, *part))
            part++;
        if (!*part)
            return &boards[i];
    }
    return NULL;
}

static const char *add_inner_rail(struct scan *scan, const struct rail *rail)
{
    struct channel channel = rail->channel;
    channel.name = pool_printf(&scan->pool, "energy.rail.%s", scan_key(scan, rail->label, ""));
    channel.about = "one of the module's rails";
    channel.inside = MODULE;
    sensor_add_tried(scan->catalog, channel, rail->sensor);
    return channel.name;
}

static void add_module(struct scan *scan, const struct rails *rails, const struct board *board)
{
    const struct rail *total = board->parts[1] ? NULL : find_rail(rails, board->parts[0]);
    struct channel module = total ? total->channel : (struct channel){.unit = "J", .scope = SCOPE_PACKAGE};
    module.name = MODULE;
    module.about = "the Jetson module";
    module.flags = CHANNEL_COMPONENT;
    if (total) {
        sensor_add_tried(scan->catalog, module, total->sensor);
        return;
    }
    for (const char *const *part = board->parts; *part; part++) {
        const char *name = add_inner_rail(scan, find_rail(rails, *part));
        module.parts = module.parts ? pool_printf(&scan->pool, "%s %s", module.parts, name) : name;
    }
    sensor_add_sum(scan->catalog, module);
}

static void add_input_monitor(struct scan *scan)
{
    for (size_t i = 0; i < scan->chip_count; i++) {
        struct chip *chip = &scan->chips[i];
        const struct input *input = strcmp(chip->driver, "ina238") == 0 && chip->peers == 1
                                        ? scan_input(scan, chip, INPUT_POWER, "power1")
                                        : NULL;
        if (!input)
            continue;
        struct channel channel = rail_channel(scan, chip, input);
        channel.name = "energy.node";
        channel.about = "the module and its carrier board";
        channel.scope = SCOPE_NODE;
        channel.flags = CHANNEL_WHOLE;
        sensor_add_tried(scan->catalog, channel, input->sensor);
    }
}

void add_jetson_rails(struct scan *scan)
{
    struct rails rails;
    rails.count = 0;
    for (size_t c = 0; c < scan->chip_count; c++) {
        struct chip *chip = &scan->chips[c];
        if (strcmp(chip->driver, "ina3221") != 0)
            continue;
        scan_inputs(scan, chip);
        for (size_t i = 0; i < chip->input_count; i++)
            note_rail(scan, &rails, chip, &chip->inputs[i]);
    }
    if (!rails.count)
        find_iio_rails(scan, &rails);
    const struct board *board = find_board(&rails);
    if (!board)
        return;
    add_module(scan, &rails, board);
    for (size_t i = 0; i < rails.count; i++)
        if (fnmatch(board->inner, rails.items[i].label, FNM_EXTMATCH) == 0)
            add_inner_rail(scan, &rails.items[i]);
    if (board->has_input_monitor)
        add_input_monitor(scan);
}
