/* Energy from a model, for machines without sensors. It exists only where a model is given. */
#include "core/catalog.h"
#include "os/clock.h"
#include "os/host.h"
#include "sources/estimate/model.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Unlike wall time it is shared among regions that are open at once, so that idle power counts once. */
static const struct channel machine_time = {.name = "estimate.machine-time",
                                            .unit = "machine-s",
                                            .about = "elapsed time, shared like energy",
                                            .scope = SCOPE_NODE,
                                            .flags = CHANNEL_DETAIL,
                                            .scale = 1e-9,
                                            .read_cost = 30e-9};

static struct power_model chosen_model;

int estimate_use(const char *given)
{
    return power_model_read(&chosen_model, given);
}

static void discover(struct catalog *catalog)
{
    struct pool *pool = &catalog->set.pool;
    struct channel estimate = {.name = "energy.estimate",
                               .unit = "J",
                               .about = "from CPU time and a model",
                               .kind = CHANNEL_FORMULA,
                               .scope = SCOPE_NODE};
    struct power_model model = chosen_model;
    const char *given = secure_getenv("ERGMETER_ESTIMATE");
    if (model.busy == 0 && !(given && *given)) {
        channel_disable(&estimate, "no model was given", "ergmeter run --estimate idle=20W,busy=150W ...");
    } else if (model.busy == 0 && power_model_read(&model, given) < 0) {
        channel_disable(&estimate, pool_printf(pool, "ERGMETER_ESTIMATE: %s", erg_error()), NULL);
        estimate.flags = CHANNEL_WHOLE | CHANNEL_FAULTY;
    } else {
        struct cpu_list online = host_online_cpus();
        double cpus = model.cpus > 0 ? model.cpus : cpu_list_count(&online);
        estimate.formula = pool_printf(pool, "%.12g * {%s} + %.12g * min({cpu-time}, %.12g * {wall-time})",
                                       model.idle, machine_time.name, (model.busy - model.idle) / cpus,
                                       fmax(cpus, cpu_list_count(&online)));
        estimate.flags = CHANNEL_WHOLE;
        estimate.status = ERG_ESTIMATED;
        estimate.reason =
            pool_printf(pool, "a model of %g W idle, %g W with %g CPUs busy", model.idle, model.busy, cpus);
    }
    catalog_add(catalog, &estimate);
}

/* It needs no model, so a process with regions can read it without being told one. */
static int resolve(struct catalog *catalog, const char *name)
{
    if (strcmp(name, machine_time.name) != 0)
        return -ENOENT;
    catalog_add(catalog, &machine_time);
    return 0;
}

static void *open_clock(struct channel *const *channels, size_t count, const struct target *target,
                        struct pool *pool)
{
    (void)count, (void)target, (void)pool;
    return channels[0];
}

static bool read_clock(void *reader, uint64_t ticks, struct reading *readings)
{
    (void)reader, (void)ticks;
    *readings = (struct reading){.count = clock_ns()};
    return true;
}

const struct source source_estimate = {
    .name = "estimate",
    .prefixes = (const char *const[]){"energy.estimate", NULL},
    .discover = discover,
    .resolve = resolve,
    .open = open_clock,
    .read = read_clock,
};
