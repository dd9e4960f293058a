#include "core/topology.h"

#include "base/error.h"
#include "core/cpu_id.h"
#include "os/sysfs.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Things with equal keys are one package, or one core. */
struct keys {
    int64_t *packages, *cores;
};

static int read_mask(struct cpu_list *set, const char *folder, const char *file)
{
    static const char digits[] = "0123456789abcdef";
    char mask[MAX_CPUS / 32 * 9 + 1];
    *set = (struct cpu_list){0};
    int length = sys_read_text(mask, sizeof(mask), "%s/%s", folder, file);
    if (length < 0)
        return length;
    int cpu = 0;
    for (size_t at = strcspn(mask, "\n"); at-- > 0;) {
        if (mask[at] == ',')
            continue;
        const char *digit = strchr(digits, mask[at]);
        if (!digit)
            return -EINVAL;
        for (int bit = 0; bit < 4; bit++, cpu++)
            if ((digit - digits) >> bit & 1)
                cpu_list_add(set, cpu);
    }
    return 0;
}

int topology_read_set(struct cpu_list *set, const char *folder, const char *list_file, const char *mask_file)
{
    return sys_read_cpus(set, "%s/%s", folder, list_file) == 0 ? 0 : read_mask(set, folder, mask_file);
}

static int read_id(int cpu, const char *file)
{
    int64_t id;
    bool known = sys_read_i64(&id, CPU_FOLDER "/cpu%d/topology/%s", cpu, file) == 0;
    return known && id >= 0 && id <= INT_MAX ? (int)id : -1;
}

int topology_package_of(int cpu)
{
    return read_id(cpu, "physical_package_id");
}

/* The lowest CPU in a set that the kernel names in two ways, the second since Linux 5.3; or -1. */
static int first_sibling(int cpu, const char *old_name, const char *new_name)
{
    const char *names[] = {old_name, new_name};
    char folder[64];
    snprintf(folder, sizeof(folder), CPU_FOLDER "/cpu%d/topology", cpu);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char list_file[32];
        struct cpu_list siblings;
        snprintf(list_file, sizeof(list_file), "%s_list", names[i]);
        if (topology_read_set(&siblings, folder, list_file, names[i]) == 0 && cpu_list_has(&siblings, cpu))
            return cpu_list_next(&siblings, -1);
    }
    return -1;
}

void topology_list_numbered(struct cpu_list *numbers, const char *folder, const char *prefix)
{
    struct pool pool = {0};
    struct names names;
    sys_list(&pool, &names, "%s", folder);
    for (size_t i = 0; i < names.count; i++) {
        const char *digits = starts_with(names.items[i], prefix) ? names.items[i] + strlen(prefix) : "";
        size_t length = strlen(digits);
        if (length && length < 9 && strspn(digits, "0123456789") == length)
            cpu_list_add(numbers, (int)strtol(digits, NULL, 10));
    }
    pool_free(&pool);
}

static int read_online(struct cpu_list *online)
{
    const char *root = sysroot() ? sysroot() : "";
    int result = sys_read_cpus(online, CPU_FOLDER "/online");
    if (result == -EINVAL)
        return fail(EINVAL, "%s" CPU_FOLDER "/online is not a list of CPUs below %d, such as 0-3,8", root,
                    MAX_CPUS);
    if (result < 0) {
        struct cpu_list present = {0};
        topology_list_numbered(&present, CPU_FOLDER, "cpu");
        for (int cpu = -1; (cpu = cpu_list_next(&present, cpu)) >= 0;) {
            uint64_t is_online;
            if (sys_read_u64(&is_online, CPU_FOLDER "/cpu%d/online", cpu) < 0 || is_online)
                cpu_list_add(online, cpu);
        }
    }
    if (cpu_list_count(online))
        return 0;
    return fail(ENOENT, "found no CPUs in %s" CPU_FOLDER "/online (%s): %s", root,
                result < 0 ? strerror(-result) : "it is empty",
                *root ? "ERGMETER_SYSROOT must name a folder that holds sys/" : "is /sys mounted?");
}

static void place_cpu(struct topology *topology, struct keys keys, size_t index, int number)
{
    struct topology_cpu *cpu = &topology->cpus[index];
    *cpu = (struct topology_cpu){.number = number,
                                 .package_id = topology_package_of(number),
                                 .die = read_id(number, "die_id"),
                                 .node = -1};
    keys.packages[index] = cpu->package_id;
    if (cpu->package_id < 0) {
        /* Some hypervisors give no ids, but still say which CPUs belong together. */
        int first = first_sibling(number, "core_siblings", "package_cpus");
        keys.packages[index] = (int64_t)INT_MAX + 2 + first;
        if (first < 0)
            cpu_list_add(&topology->assumed, number);
    }
    /* core_id comes last, since it can repeat within a package. */
    keys.cores[index] = first_sibling(number, "thread_siblings", "core_cpus");
    if (keys.cores[index] >= 0)
        return;
    int core_id = read_id(number, "core_id");
    keys.cores[index] = core_id < 0 ? number : (int64_t)MAX_CPUS + core_id;
    if (core_id < 0)
        cpu_list_add(&topology->assumed, number);
}

static void number_packages(struct topology *topology, const int64_t *keys)
{
    for (int64_t done = -1;; topology->package_count++) {
        int64_t next = INT64_MAX;
        for (size_t i = 0; i < topology->cpu_count; i++)
            if (keys[i] > done && keys[i] < next)
                next = keys[i];
        if (next == INT64_MAX)
            return;
        for (size_t i = 0; i < topology->cpu_count; i++)
            if (keys[i] == next)
                topology->cpus[i].package = (int)topology->package_count;
        done = next;
    }
}

static void number_cores(struct topology *topology, const int64_t *keys)
{
    struct topology_cpu *cpus = topology->cpus;
    for (size_t i = 0; i < topology->cpu_count; i++) {
        size_t first = 0;
        while (keys[first] != keys[i] || cpus[first].package != cpus[i].package ||
               cpus[first].die != cpus[i].die)
            first++;
        cpus[i].core = first < i ? cpus[first].core : (int)topology->core_count++;
    }
}

static void read_nodes(struct topology *topology)
{
    topology_list_numbered(&topology->nodes, NODE_FOLDER, "node");
    topology->node_count = (size_t)cpu_list_count(&topology->nodes);
    for (int node = -1; (node = cpu_list_next(&topology->nodes, node)) >= 0;) {
        char folder[64];
        struct cpu_list members;
        snprintf(folder, sizeof(folder), NODE_FOLDER "/node%d", node);
        if (topology_read_set(&members, folder, "cpulist", "cpumap") < 0)
            continue;
        for (size_t i = 0; i < topology->cpu_count; i++)
            if (topology->cpus[i].node < 0 && cpu_list_has(&members, topology->cpus[i].number))
                topology->cpus[i].node = node;
    }
}

static void read_intel_core_types(struct topology *topology)
{
    static const struct {
        const char *pmu, *name;
    } types[] = {{"cpu_core", "P-core"}, {"cpu_atom", "E-core"}, {"cpu_lowpower", "LP E-core"}};
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        struct cpu_list members;
        if (sys_read_cpus(&members, "/sys/devices/%s/cpus", types[t].pmu) < 0 &&
            sys_read_cpus(&members, "/sys/bus/event_source/devices/%s/cpus", types[t].pmu) < 0)
            continue;
        for (size_t i = 0; i < topology->cpu_count; i++)
            if (cpu_list_has(&members, topology->cpus[i].number))
                topology->cpus[i].core_type = types[t].name;
    }
}

static void read_arm_core_types(struct topology *topology, struct pool *pool)
{
    for (size_t i = 0; i < topology->cpu_count; i++) {
        struct topology_cpu *cpu = &topology->cpus[i];
        char digits[32];
        if (sys_read_text(digits, sizeof(digits), CPU_FOLDER "/cpu%d/regs/identification/midr_el1",
                          cpu->number) <= 0)
            return;
        unsigned long long midr = strtoull(digits, NULL, 16);
        int part = (int)(midr >> 4 & 0xfff);
        const char *name = cpu_id_arm_part_name((int)(midr >> 24 & 0xff), part);
        cpu->core_type = name ? name : pool_printf(pool, "part 0x%03x", part);
    }
}

static void read_core_types(struct topology *topology, struct pool *pool)
{
    read_intel_core_types(topology);
    read_arm_core_types(topology, pool);
    const char *seen = NULL;
    for (size_t i = 0; i < topology->cpu_count; i++) {
        const char *type = topology->cpus[i].core_type;
        if (type && seen && strcmp(type, seen) != 0)
            return;
        seen = type ? type : seen;
    }
    for (size_t i = 0; i < topology->cpu_count; i++)
        topology->cpus[i].core_type = NULL;
}

int topology_read(struct topology *topology, struct pool *pool)
{
    *topology = (struct topology){0};
    int result = read_online(&topology->online);
    if (result < 0)
        return result;
    size_t count = (size_t)cpu_list_count(&topology->online);
    struct keys keys = {pool_alloc(pool, count * sizeof(int64_t)), pool_alloc(pool, count * sizeof(int64_t))};
    topology->cpus = pool_alloc(pool, count * sizeof(*topology->cpus));
    if (!topology->cpus || !keys.packages || !keys.cores)
        return fail_no_memory();
    for (int cpu = -1; (cpu = cpu_list_next(&topology->online, cpu)) >= 0;)
        place_cpu(topology, keys, topology->cpu_count++, cpu);
    number_packages(topology, keys.packages);
    number_cores(topology, keys.cores);
    read_nodes(topology);
    read_core_types(topology, pool);
    return pool->failed ? fail_no_memory() : 0;
}
