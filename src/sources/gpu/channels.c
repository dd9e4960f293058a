#include "sources/gpu/gpu.h"

#include "os/clock.h"

#include <errno.h>
#include <math.h>

/* Above any board or module. It tells a counter that was reset from one that grew. */
static const double MOST_WATTS = 5000;
static const double SLIGHT_COST = 20e-6;
/* A costlier counter could be read only every few seconds, which blurs regions. On an H200 it takes 3.6 ms,
 * the power sensor under 0.1 ms, and the two agree within 1%. */
static const double COSTLIEST_COUNTER = 1e-3;

static const struct level {
    enum gpu_quantity quantity;
    const char *before, *after; /* the GPU's number, in the name */
    const char *unit, *about;
} levels[] = {
    {GPU_TEMPERATURE, "temperature.gpu.", "", "°C", "a GPU's temperature"},
    {GPU_FREQUENCY, "frequency.gpu.", "", "Hz", "the clock of a GPU's cores"},
    {GPU_MEMORY_FREQUENCY, "gpu.", ".memory-frequency", "Hz", "the clock of a GPU's memory"},
    {GPU_POWER, "gpu.", ".power", "W", "a GPU's power sensor"},
    {GPU_POWER_LIMIT, "gpu.", ".power-limit", "W", "the power limit in force"},
    {GPU_UTILIZATION, "gpu.", ".utilization", "fraction", "time in which a kernel ran"},
    {GPU_MEMORY_UTILIZATION, "gpu.", ".memory-utilization", "fraction", "time in which its memory was busy"},
    {GPU_MEMORY_USED, "gpu.", ".memory-used", "B", "its memory in use, by all processes"},
};

static struct channel level_channel(const struct level *level, const struct gpu *gpu, struct pool *pool)
{
    return (struct channel){.name = pool_printf(pool, "%s%d%s", level->before, gpu->number, level->after),
                            .unit = level->unit,
                            .about = level->about,
                            .kind = CHANNEL_LEVEL,
                            .scope = SCOPE_GPU};
}

static struct channel energy_channel(const struct gpu *gpu, bool of_module, struct pool *pool)
{
    return (struct channel){.name = of_module ? pool_printf(pool, "energy.module.%d", gpu->module)
                                              : pool_printf(pool, "energy.gpu.%d", gpu->number),
                            .unit = "J",
                            .about = of_module ? "a module: its CPU, GPU and memory" : "a GPU and its memory",
                            .scope = SCOPE_GPU};
}

struct probe {
    int error;
    double cost;
};

/* Costs differ widely between calls and drivers. A first call may also have to set something up. */
static struct probe probe(const struct gpu *gpu, enum gpu_quantity quantity)
{
    struct probe found = {.cost = INFINITY};
    for (int i = 0; i < 2 && !found.error && found.cost > SLIGHT_COST; i++) {
        struct reading reading;
        double start = clock_thread_seconds();
        found.error = gpu_ask(gpu, quantity, &reading);
        found.cost = fmin(found.cost, clock_thread_seconds() - start);
    }
    found.cost = fmax(found.cost, gpu->driver->least_cost);
    return found;
}

static void add_sensor(struct catalog *catalog, struct channel channel, struct gpu_sensor sensor,
                       struct probe found)
{
    int error = found.error;
    const struct gpu_driver *driver = sensor.gpu.driver;
    channel.update_period = sensor.quantity == GPU_ENERGY ? driver->energy_period : driver->level_period;
    channel.read_cost = found.cost;
    channel.detail = pool_copy(&catalog->set.pool, &sensor, sizeof(sensor));
    if (error == ENOTSUP)
        channel_disable(&channel, "this GPU or its driver does not report it", NULL);
    else if (error == EACCES)
        channel_disable(&channel, "this user may not read it from the GPU", driver->permission_fix);
    else if (error == ENODEV)
        channel_disable(&channel, "the driver has lost the GPU", "reset the GPU, or reboot");
    else if (error)
        channel_disable(&channel, "the GPU's driver failed to read it", NULL);
    if (channel.detail)
        catalog_add(catalog, &channel);
}

/* From the counter if it may and can be used, or else from `power`. */
static void add_energy(struct catalog *catalog, const struct gpu *gpu, struct channel channel,
                       bool by_counter, enum gpu_quantity power)
{
    channel.flags = gpu->includes_cpu ? 0 : CHANNEL_COMPONENT;
    channel.status = gpu->status;
    channel.reason = gpu->caveat ? gpu->caveat : gpu->counter_fault;
    struct probe counter =
        by_counter && !gpu->counter_fault ? probe(gpu, GPU_ENERGY) : (struct probe){ENOTSUP, 0};
    struct probe sensor = probe(gpu, power);
    bool too_costly = counter.cost > COSTLIEST_COUNTER && !sensor.error && sensor.cost < counter.cost / 4;
    if (!counter.error && !too_costly) {
        channel.flags |= CHANNEL_MUST_MOVE;
        channel.scale = gpu->joules_per_count;
        channel.wrap = gpu->wrap;
        channel.max_rate = MOST_WATTS;
        counter.cost += sensor.cost; /* for the cross-check */
        add_sensor(catalog, channel, (struct gpu_sensor){*gpu, GPU_ENERGY, 0}, counter);
    } else {
        channel.kind = CHANNEL_INTEGRAL;
        add_sensor(catalog, channel, (struct gpu_sensor){*gpu, power, 0}, sensor);
    }
}

void gpu_add(struct catalog *catalog, const struct gpu *gpu)
{
    struct pool *pool = &catalog->set.pool;
    struct channel energy = energy_channel(gpu, false, pool);
    if (gpu->is_module) {
        struct channel module = energy_channel(gpu, true, pool);
        add_energy(catalog, gpu, module, true, GPU_MODULE_POWER);
        energy.inside = module.name;
    }
    add_energy(catalog, gpu, energy, !gpu->is_module, GPU_POWER);
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        struct channel channel = level_channel(&levels[i], gpu, pool);
        if (levels[i].quantity == GPU_POWER) {
            channel.status = gpu->status;
            channel.reason = gpu->caveat;
        }
        add_sensor(catalog, channel, (struct gpu_sensor){*gpu, levels[i].quantity, 0},
                   probe(gpu, levels[i].quantity));
    }
}

void gpu_add_throttles(struct catalog *catalog, const struct gpu *gpu, const struct gpu_throttle *throttles,
                       size_t count)
{
    struct probe found = probe(gpu, GPU_THROTTLE);
    found.cost /= (double)count; /* one call serves them all */
    for (size_t i = 0; i < count; i++) {
        struct channel channel = {
            .name = pool_printf(&catalog->set.pool, "gpu.%d.throttle.%s", gpu->number, throttles[i].name),
            .unit = "fraction",
            .about = throttles[i].about,
            .kind = CHANNEL_LEVEL,
            .scope = SCOPE_GPU,
        };
        add_sensor(catalog, channel, (struct gpu_sensor){*gpu, GPU_THROTTLE, throttles[i].bits}, found);
    }
}

static void withhold(struct catalog *catalog, struct channel channel, const char *reason, const char *fix)
{
    channel.flags = CHANNEL_WITHHELD;
    channel_disable(&channel, reason, fix);
    catalog_add(catalog, &channel);
}

void gpu_withhold_power(struct catalog *catalog, const struct gpu *gpu, const char *reason, const char *fix)
{
    struct pool *pool = &catalog->set.pool;
    if (gpu->is_module)
        withhold(catalog, energy_channel(gpu, true, pool), reason, fix);
    withhold(catalog, energy_channel(gpu, false, pool), reason, fix);
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (levels[i].quantity == GPU_POWER)
            withhold(catalog, level_channel(&levels[i], gpu, pool), reason, fix);
}

void gpu_withhold(struct catalog *catalog, const struct gpu *gpu, const char *reason, const char *fix)
{
    gpu_withhold_power(catalog, gpu, reason, fix);
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        withhold(catalog, level_channel(&levels[i], gpu, &catalog->set.pool), reason, fix);
}

void gpu_add_unreachable(struct catalog *catalog, const struct gpu *gpu, const char *reason, const char *fix)
{
    gpu_withhold(catalog, gpu, reason, fix);
    struct channel *energy =
        channel_set_find(&catalog->set, energy_channel(gpu, false, &catalog->set.pool).name);
    if (energy)
        energy->flags |= CHANNEL_COMPONENT;
}

void gpu_add_missing(struct catalog *catalog, const char *reason, const char *fix, bool is_present)
{
    struct channel energy = {.name = "energy.gpu.*",
                             .unit = "J",
                             .scope = SCOPE_NODE,
                             .flags = is_present ? CHANNEL_COMPONENT : 0};
    channel_disable(&energy, reason, fix);
    catalog_add(catalog, &energy);
    catalog_add_missing(catalog, "temperature.gpu.*", "°C", reason, fix);
    catalog_add_missing(catalog, "frequency.gpu.*", "Hz", reason, fix);
    catalog_add_missing(catalog, "gpu.*", "", reason, fix);
}
