#include "sources/cpu/parts.h"

#include "os/sysfs.h"

static void join(struct machine_part *part, const struct topology_cpu *cpu, enum machine_part_kind kind,
                 struct pool *pool)
{
    static const enum channel_scope scopes[] = {SCOPE_NODE, SCOPE_PACKAGE, SCOPE_CPU};
    if (!part->count) {
        part->kind = kind;
        part->scope = scopes[kind];
        part->suffix = kind == ONE_CORE      ? pool_printf(pool, ".core.%d", cpu->core)
                       : kind == ONE_PACKAGE ? pool_printf(pool, ".package.%d", package_number(cpu))
                                             : "";
    }
    const struct topology_cpu **cpus =
        pool_grow(pool, part->cpus, part->count, sizeof(struct topology_cpu *));
    if (cpus) {
        part->cpus = cpus;
        cpus[part->count++] = cpu;
    }
}

const struct parts *parts_read(struct pool *pool)
{
    struct parts *parts = pool_alloc(pool, sizeof(*parts));
    if (!parts || topology_read(&parts->topology, pool) < 0)
        return NULL;
    const struct topology *topology = &parts->topology;
    parts->count = 1 + topology->package_count + topology->core_count;
    parts->items = pool_alloc(pool, parts->count * sizeof(*parts->items));
    for (size_t i = 0; parts->items && i < topology->cpu_count; i++) {
        const struct topology_cpu *cpu = &topology->cpus[i];
        join(parts->items, cpu, WHOLE_MACHINE, pool);
        join(&parts->items[1 + cpu->package], cpu, ONE_PACKAGE, pool);
        join(&parts->items[1 + topology->package_count + (size_t)cpu->core], cpu, ONE_CORE, pool);
    }
    return pool->failed ? NULL : parts;
}

int first_online_cpu(void)
{
    struct cpu_list online;
    int first = sys_read_cpus(&online, CPU_FOLDER "/online") == 0 ? cpu_list_next(&online, -1) : 0;
    return first < 0 ? 0 : first;
}

bool part_starts_die(const struct machine_part *part, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (part->cpus[i]->die == part->cpus[index]->die)
            return false;
    return true;
}
