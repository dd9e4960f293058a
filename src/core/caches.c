#include "core/caches.h"

#include "base/error.h"
#include "os/sysfs.h"

#include <stdlib.h>
#include <string.h>

enum { HIGHEST_LEVEL = 7 };

/* Whether `cpu` is the first online one to use this cache, so that each cache counts once. */
static bool leads(const struct topology *topology, const struct cpu_list *users, int cpu)
{
    int first = cpu_list_next(users, -1);
    while (first >= 0 && !cpu_list_has(&topology->online, first))
        first = cpu_list_next(users, first);
    return first == cpu;
}

static bool describe(struct cache_kind *kind, const char *folder, struct pool *pool)
{
    uint64_t level;
    if (sys_read_u64(&level, "%s/level", folder) < 0 || level > HIGHEST_LEVEL)
        return false;
    char word[32];
    sys_read_text(word, sizeof(word), "%s/type", folder);
    const char *suffix = starts_with(word, "Data") ? "d" : starts_with(word, "Instruction") ? "i" : "";
    *kind = (struct cache_kind){.name = pool_printf(pool, "L%d%s", (int)level, suffix), .level = (int)level};
    sys_read_text(word, sizeof(word), "%s/size", folder);
    char *unit;
    uint64_t size = strtoull(word, &unit, 10);
    kind->bytes = *unit == 'K' ? size << 10 : *unit == 'M' ? size << 20 : 0;
    sys_read_u64(&kind->line_bytes, "%s/coherency_line_size", folder);
    return true;
}

static struct cache_kind *find_or_add(struct caches *caches, const struct cache_kind *kind, struct pool *pool)
{
    for (size_t i = 0; i < caches->count; i++) {
        struct cache_kind *known = &caches->kinds[i];
        if (strcmp(known->name, kind->name) == 0 && known->bytes == kind->bytes &&
            known->line_bytes == kind->line_bytes)
            return known;
    }
    struct cache_kind *kinds = pool_grow(pool, caches->kinds, caches->count, sizeof(*kinds));
    if (!kinds)
        return NULL;
    caches->kinds = kinds;
    kinds[caches->count] = *kind;
    return &kinds[caches->count++];
}

static void read_cpu(struct caches *caches, const struct topology *topology, int cpu, struct pool *pool)
{
    struct names names;
    sys_list(pool, &names, CPU_FOLDER "/cpu%d/cache", cpu);
    for (size_t i = 0; i < names.count; i++) {
        char folder[128];
        struct cpu_list users;
        struct cache_kind found;
        snprintf(folder, sizeof(folder), CPU_FOLDER "/cpu%d/cache/%s", cpu, names.items[i]);
        if (topology_read_set(&users, folder, "shared_cpu_list", "shared_cpu_map") < 0 ||
            !leads(topology, &users, cpu) || !describe(&found, folder, pool))
            continue;
        struct cache_kind *kind = find_or_add(caches, &found, pool);
        if (!kind)
            return;
        kind->instances++;
        for (int user = -1; (user = cpu_list_next(&users, user)) >= 0;)
            if (cpu_list_has(&topology->online, user))
                cpu_list_add(&kind->cpus, user);
    }
}

static int compare_kinds(const void *left, const void *right)
{
    const struct cache_kind *a = left;
    const struct cache_kind *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : cpu_list_next(&a->cpus, -1) - cpu_list_next(&b->cpus, -1);
}

int caches_read(struct caches *caches, const struct topology *topology, struct pool *pool)
{
    *caches = (struct caches){0};
    for (size_t i = 0; i < topology->cpu_count; i++)
        read_cpu(caches, topology, topology->cpus[i].number, pool);
    if (caches->count)
        qsort(caches->kinds, caches->count, sizeof(*caches->kinds), compare_kinds);
    return pool->failed ? fail_no_memory() : 0;
}

bool caches_find(int cpu, int level, uint64_t *bytes, struct cpu_list *users)
{
    struct pool pool = {0};
    struct names names;
    bool found = false;
    sys_list(&pool, &names, CPU_FOLDER "/cpu%d/cache", cpu);
    for (size_t i = 0; !found && i < names.count; i++) {
        struct cache_kind kind;
        const char *folder = pool_printf(&pool, CPU_FOLDER "/cpu%d/cache/%s", cpu, names.items[i]);
        found = describe(&kind, folder, &pool) && kind.level == level && !strchr(kind.name, 'i');
        *bytes = found ? kind.bytes : 0;
        if (found && topology_read_set(users, folder, "shared_cpu_list", "shared_cpu_map") < 0)
            *users = (struct cpu_list){0};
    }
    pool_free(&pool);
    return found;
}
