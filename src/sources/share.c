/* The CPUs' energy, split by CPU time between what is measured and the rest of the machine. */
#include "core/catalog.h"

static bool is_cpu_energy(const struct channel *channel)
{
    return channel_is_available(channel) && channel->flags & CHANNEL_COMPONENT &&
           (starts_with(channel->name, "energy.package.") || starts_with(channel->name, "energy.dram."));
}

static void discover(struct catalog *catalog)
{
    catalog_discover(catalog, "energy.package.*");
    catalog_discover(catalog, "busy-time");
    struct channel channels[] = {
        {.name = "share.cpu-energy", .about = "the packages and their memory", .kind = CHANNEL_SUM},
        /* The machine's busy time comes in whole ticks, and so may be less than the command's. */
        {.name = "share.command",
         .about = "the command's part of it, by CPU time",
         .kind = CHANNEL_FORMULA,
         .formula = "{share.cpu-energy} * {cpu-time} / max({busy-time}, max({cpu-time}, 1e-9))",
         .status = ERG_ATTRIBUTED,
         .reason = "by CPU time"},
        {.name = "share.others",
         .about = "the rest of the machine's part",
         .kind = CHANNEL_FORMULA,
         .formula = "{share.cpu-energy} - {share.command}",
         .status = ERG_ATTRIBUTED,
         .reason = "by CPU time"},
    };
    const char *parts = NULL;
    for (size_t i = 0; i < catalog->set.count; i++) {
        const char *name = catalog->set.items[i]->name;
        if (is_cpu_energy(catalog->set.items[i]))
            parts = parts ? pool_printf(&catalog->set.pool, "%s %s", parts, name) : name;
    }
    channels[0].parts = parts;
    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        channels[i].unit = "J";
        channels[i].scope = SCOPE_PROCESS;
        if (!parts)
            channel_disable(&channels[i], "it needs the CPUs' energy", NULL);
        catalog_add(catalog, &channels[i]);
    }
}

const struct source source_share = {
    .name = "share",
    .prefixes = (const char *const[]){"share.", NULL},
    .discover = discover,
};
