/* How deeply the kernel may let an idle CPU sleep. */
#include "base/error.h"
#include "control/cpu/place.h"
#include "control/file_knob.h"

#include <errno.h>
#include <string.h>

#define STATE CPU_FOLDER "/cpu%d/cpuidle/state%d"

enum { MOST_STATES = 16 };

static int write_disable(const char *address, const char *value)
{
    static const char *const patterns[] = {CPU_FOLDER "/cpu[0-9]*/cpuidle/state[0-9]*/disable", NULL};
    return file_knob_write(&(struct file_knob_rules){.patterns = patterns}, address, value);
}

const struct knob_driver knob_driver_cpu_idle = {
    .name = "cpu-idle",
    .read = file_knob_read,
    .write = write_disable,
    .check = file_knob_check,
};

/* From the shallowest. */
struct idle_states {
    int cpu, count;
    char names[MOST_STATES][32];
};

struct idle_cpus {
    struct idle_states *items;
    size_t count;
};

static int find_cpus(struct idle_cpus *found, const struct part *part, struct pool *pool)
{
    *found = (struct idle_cpus){0};
    struct cpu_list wanted;
    struct cpu_list listed;
    int result = part_online_cpus(part, &wanted);
    if (result < 0)
        return result;
    listed_cpus(&listed);
    for (int cpu = -1; (cpu = cpu_list_next(&listed, cpu)) >= 0;) {
        struct idle_states states = {.cpu = cpu};
        while (cpu_list_has(&wanted, cpu) && states.count < MOST_STATES &&
               sys_read_text(states.names[states.count], sizeof(states.names[0]), STATE "/name", cpu,
                             states.count) > 0)
            states.count++;
        if (!states.count)
            continue;
        found->items = pool_grow(pool, found->items, found->count, sizeof(states));
        if (!found->items)
            return fail_no_memory();
        found->items[found->count++] = states;
    }
    return found->count ? 0
                        : fail(ENODEV, "no cpuidle driver runs these CPUs, as is usual in a virtual machine; "
                                       "on a real one, boot without idle= and cpuidle.off=");
}

static const char *choices(const struct idle_states *states, struct pool *pool)
{
    const char *words = "all";
    for (int i = states->count; i-- > 0;)
        words = pool_printf(pool, "%s %s", states->names[i], words);
    return words;
}

static bool is_disabled(int cpu, int state)
{
    uint64_t disabled;
    return sys_read_u64(&disabled, STATE "/disable", cpu, state) == 0 && disabled;
}

static int get_deepest(const struct part *part, struct control_states *out, struct pool *pool)
{
    struct idle_cpus cpus;
    int result = find_cpus(&cpus, part, pool);
    for (size_t i = 0; result == 0 && i < cpus.count; i++) {
        const struct idle_states *states = &cpus.items[i];
        int deepest = states->count - 1;
        while (deepest > 0 && is_disabled(states->cpu, deepest))
            deepest--;
        struct control_state state = {.part = part_of_one(PART_CPU, states->cpu),
                                      .word = deepest == states->count - 1 ? "all" : states->names[deepest],
                                      .choices = choices(states, pool)};
        result = control_states_add(out, &state, pool);
    }
    return result;
}

static int index_of(const struct idle_states *states, const char *name)
{
    for (int i = 0; i < states->count; i++)
        if (equals_ignoring_case(states->names[i], name))
            return i;
    return equals_ignoring_case(name, "all") ? states->count - 1 : -1;
}

static int plan_cpu(const struct idle_states *states, const char *value, struct change_list *changes,
                    struct pool *pool)
{
    int deepest = index_of(states, value);
    if (deepest < 0)
        return fail(EINVAL, "CPU %d has no such idle state; there are: %s", states->cpu,
                    choices(states, pool));
    int result = 0;
    for (int i = 0; result == 0 && i < states->count; i++)
        result = change_list_add(
            changes,
            &(struct change){.label = pool_printf(pool, "%s-disabled.cpu.%d", states->names[i], states->cpu),
                             .driver = &knob_driver_cpu_idle,
                             .address = pool_printf(pool, STATE "/disable", states->cpu, i),
                             .value = i > deepest ? "1" : "0"});
    return result;
}

static int plan_deepest(const struct part *part, const char *value, struct change_list *changes)
{
    struct pool pool = {0};
    struct idle_cpus cpus;
    int result = find_cpus(&cpus, part, &pool);
    for (size_t i = 0; result == 0 && i < cpus.count; i++)
        result = plan_cpu(&cpus.items[i], value, changes, &pool);
    pool_free(&pool);
    return result;
}

const struct control control_deepest_idle_state = {
    .name = "deepest-idle-state",
    .about = "the deepest sleep that an idle CPU may enter",
    .parts = ANY_CPUS,
    .get = get_deepest,
    .plan = plan_deepest,
};
