#include "control/cpu/policy.h"

#include "base/error.h"

#include <errno.h>
#include <string.h>

struct search {
    struct policies *policies;
    enum policy_use use;
    struct pool *pool;
    struct cpu_list online, wanted;
    struct cpu_list covered; /* by the policies seen so far */
};

static void read_members(struct cpu_list *members, const char *folder, int first)
{
    int result = sys_read_cpus(members, "%s/affected_cpus", folder);
    if (result == 0 || result == -EBUSY) /* none, and EBUSY, mean that all are offline */
        return;
    if (sys_read_cpus(members, "%s/related_cpus", folder) < 0 || !cpu_list_count(members)) {
        *members = (struct cpu_list){0};
        cpu_list_add(members, first);
    }
}

static int consider(struct search *search, const char *folder, int first)
{
    if (!sys_exists("%s/scaling_max_freq", folder) && !sys_exists("%s/scaling_governor", folder))
        return 0;
    struct cpu_list members;
    read_members(&members, folder, first);
    struct policy policy = {folder, {.kind = PART_CPU}};
    int named = -1;
    int unnamed = -1;
    for (int cpu = -1; (cpu = cpu_list_next(&members, cpu)) >= 0;) {
        if (!cpu_list_has(&search->online, cpu))
            continue;
        cpu_list_add(&policy.part.numbers, cpu);
        cpu_list_add(&search->covered, cpu);
        *(cpu_list_has(&search->wanted, cpu) ? &named : &unnamed) = cpu;
    }
    if (named < 0)
        return 0;
    if (unnamed >= 0 && search->use == POLICIES_TO_WRITE) {
        const char *all = cpus_text(search->pool, &policy.part.numbers);
        return fail(EINVAL, "CPUs %s share their frequency settings, so name them all: .cpu.%s", all, all);
    }
    struct policies *policies = search->policies;
    policies->items = pool_grow(search->pool, policies->items, policies->count, sizeof(policy));
    if (!policies->items)
        return fail_no_memory();
    policies->items[policies->count++] = policy;
    return 0;
}

static int search_folders(struct search *search)
{
    int result = 0;
    struct cpu_list numbers = {0};
    topology_list_numbered(&numbers, CPU_FOLDER "/cpufreq", "policy");
    for (int first = -1; result == 0 && (first = cpu_list_next(&numbers, first)) >= 0;)
        result = consider(search, pool_printf(search->pool, CPU_FOLDER "/cpufreq/policy%d", first), first);
    /* Before Linux 4.4, and in small sysroots, the folders lie under the CPUs. */
    listed_cpus(&numbers);
    for (int cpu = -1; result == 0 && (cpu = cpu_list_next(&numbers, cpu)) >= 0;)
        if (cpu_list_has(&search->online, cpu) && !cpu_list_has(&search->covered, cpu))
            result = consider(search, pool_printf(search->pool, CPU_FOLDER "/cpu%d/cpufreq", cpu), cpu);
    return result;
}

int policies_find(struct policies *policies, const struct part *part, enum policy_use use, struct pool *pool)
{
    *policies = (struct policies){0};
    struct search search = {.policies = policies, .use = use, .pool = pool};
    online_cpus(&search.online);
    int result = part_online_cpus(part, &search.wanted);
    if (result == 0)
        result = search_folders(&search);
    if (result < 0)
        return result;
    int missing = part->kind == PART_CPU ? part_first_missing(part, &search.covered) : -1;
    if (missing >= 0 && cpu_list_count(&search.covered))
        return fail(ENODEV, "CPU %d has no cpufreq policy", missing);
    if (!policies->count)
        return fail(ENODEV,
                    "no cpufreq driver runs these CPUs, as is usual in a virtual machine; on a real one, "
                    "let the operating system control frequency in the firmware's setup");
    return pool->failed ? fail_no_memory() : 0;
}

const char *policy_file(const struct policy *policy, const char *name, struct pool *pool)
{
    return pool_printf(pool, "%s/%s", policy->folder, name);
}

const char *file_beside(const char *address, const char *name, char path[KNOB_ADDRESS_MAX])
{
    const char *slash = strrchr(address, '/');
    snprintf(path, KNOB_ADDRESS_MAX, "%.*s/%s", slash ? (int)(slash - address) : 0, address, name);
    return path;
}

bool file_is_named(const char *address, const char *name)
{
    const char *slash = strrchr(address, '/');
    return slash && strcmp(slash + 1, name) == 0;
}
