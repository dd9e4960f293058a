/* Wall time for meters. Regions take theirs from the ticks at their edges. */
#include "core/catalog.h"
#include "os/clock.h"

static void discover(struct catalog *catalog)
{
    catalog_add(
        catalog,
        &(struct channel){
            .name = "wall-time", .unit = "s", .about = "elapsed time", .scale = 1e-9, .read_cost = 30e-9});
}

static void *open_clock(struct channel *const *channels, size_t count, const struct target *target,
                        struct pool *pool)
{
    (void)channels, (void)count, (void)pool;
    return (void *)target;
}

static bool read_clock(void *reader, uint64_t ticks, struct reading *readings)
{
    (void)ticks;
    const struct command_times *command = ((const struct target *)reader)->command;
    readings->error = 0;
    if (!command)
        readings->count = clock_ns();
    else if (!command->exec_ns)
        readings->count = 0;
    else
        readings->count = (command->exit_ns ? command->exit_ns : clock_ns()) - command->exec_ns;
    return true;
}

const struct source source_wall_clock = {
    .name = "clock",
    .prefixes = (const char *const[]){"wall-time", NULL},
    .discover = discover,
    .open = open_clock,
    .read = read_clock,

};
