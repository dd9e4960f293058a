/* Taking CPUs offline: one by one, or every core's further threads through SMT's switch. */
#include "base/error.h"
#include "base/quantity.h"
#include "control/cpu/place.h"
#include "control/file_knob.h"

#include <errno.h>
#include <string.h>

#define SMT_FILE CPU_FOLDER "/smt/control"
#define ONLINE_FILE CPU_FOLDER "/cpu%d/online"

static bool is_smt(const char *address)
{
    return strcmp(address, SMT_FILE) == 0;
}

static const char *why_refused(const char *address, int error)
{
    if (error == EPERM && !is_smt(address))
        return "SMT is off, or the kernel needs this CPU; to bring it online, also set smt=on";
    if (error == ENOSPC)
        return "the other CPUs cannot take over its interrupts";
    return error == EBUSY ? "the kernel needs this CPU, or is busy with hotplug" : NULL;
}

static int write_switch(const char *address, const char *value)
{
    static const char *const patterns[] = {SMT_FILE, CPU_FOLDER "/cpu[0-9]*/online", NULL};
    if (starts_with(value, "force"))
        return fail(EINVAL, "will not force SMT off, which lasts until the next boot");
    return file_knob_write(&(struct file_knob_rules){patterns, why_refused}, address, value);
}

static enum knob_stage stage(const char *address, const char *now, const char *value)
{
    (void)now;
    if (strcmp(value, "0") == 0 || strcmp(value, "off") == 0)
        return STAGE_SLEEP;
    return is_smt(address) ? STAGE_THREADS : STAGE_WAKE;
}

const struct knob_driver knob_driver_cpu_hotplug = {
    .name = "cpu-hotplug",
    .read = file_knob_read,
    .write = write_switch,
    .check = file_knob_check,
    .stage = stage,
};

static void switchable_cpus(struct cpu_list *cpus)
{
    listed_cpus(cpus);
    for (int cpu = -1; (cpu = cpu_list_next(cpus, cpu)) >= 0;)
        if (!sys_exists(ONLINE_FILE, cpu))
            cpu_list_remove(cpus, cpu);
}

static int add_online(struct change_list *changes, int cpu, const char *value)
{
    char label[32];
    char address[64];
    snprintf(label, sizeof(label), "online.cpu.%d", cpu);
    snprintf(address, sizeof(address), ONLINE_FILE, cpu);
    return change_list_add(
        changes, &(struct change){
                     .label = label, .driver = &knob_driver_cpu_hotplug, .address = address, .value = value});
}

/* Offline ones too, except for a package: the kernel forgets where an offline CPU lies. */
static int find_cpus(const struct part *part, struct cpu_list *cpus)
{
    if (part->kind == PART_PACKAGE)
        return part_online_cpus(part, cpus);
    listed_cpus(cpus);
    int missing = part_first_missing(part, cpus);
    if (missing >= 0)
        return fail(ENODEV, "there is no CPU %d", missing);
    if (part->kind == PART_CPU)
        *cpus = part->numbers;
    return cpu_list_count(cpus) ? 0 : fail(ENODEV, "the kernel shows no CPUs in " CPU_FOLDER);
}

static bool is_online(int cpu)
{
    uint64_t online;
    return sys_read_u64(&online, ONLINE_FILE, cpu) < 0 || online;
}

static int get_online(const struct part *part, struct control_states *states, struct pool *pool)
{
    struct cpu_list cpus;
    int result = find_cpus(part, &cpus);
    for (int cpu = -1; result == 0 && (cpu = cpu_list_next(&cpus, cpu)) >= 0;)
        result = control_states_add(states,
                                    &(struct control_state){.part = part_of_one(PART_CPU, cpu),
                                                            .word = is_online(cpu) ? "on" : "off",
                                                            .choices = "on off"},
                                    pool);
    return result;
}

static int plan_online(const struct part *part, const char *value, struct change_list *changes)
{
    struct cpu_list cpus;
    bool on;
    int result = switch_parse(value, &on);
    if (result == 0)
        result = find_cpus(part, &cpus);
    for (int cpu = -1; result == 0 && (cpu = cpu_list_next(&cpus, cpu)) >= 0;) {
        if (sys_exists(ONLINE_FILE, cpu))
            result = add_online(changes, cpu, on ? "1" : "0");
        else if (!on)
            result = fail(
                EINVAL, "the kernel cannot take CPU %d offline; name the others, as in online.cpu.2-3", cpu);
    }
    return result;
}

static bool is_further_thread(int cpu)
{
    char folder[64];
    struct cpu_list siblings;
    snprintf(folder, sizeof(folder), CPU_FOLDER "/cpu%d/topology", cpu);
    return topology_read_set(&siblings, folder, "thread_siblings_list", "thread_siblings") == 0 &&
           cpu_list_has(&siblings, cpu) && cpu_list_next(&siblings, -1) != cpu;
}

static int check_one_stays(struct change_list *changes)
{
    bool any = false;
    for (size_t i = 0; i < changes->count; i++)
        any |= changes->items[i].driver == &knob_driver_cpu_hotplug && changes->items[i].value &&
               strcmp(changes->items[i].value, "0") == 0;
    if (!any)
        return 0;
    const char *smt = change_list_value(changes, &knob_driver_cpu_hotplug, SMT_FILE);
    bool threads_go = smt && strcmp(smt, "off") == 0;
    struct cpu_list cpus;
    if (sys_read_cpus(&cpus, CPU_FOLDER "/present") < 0 && sys_read_cpus(&cpus, CPU_FOLDER "/online") < 0)
        listed_cpus(&cpus);
    for (int cpu = -1; (cpu = cpu_list_next(&cpus, cpu)) >= 0;) {
        char address[64];
        snprintf(address, sizeof(address), ONLINE_FILE, cpu);
        const char *planned = change_list_value(changes, &knob_driver_cpu_hotplug, address);
        if ((planned ? *planned == '1' : is_online(cpu)) && !(threads_go && is_further_thread(cpu)))
            return 0;
    }
    return fail(EINVAL, "these settings would take every CPU offline: leave at least one on");
}

static int read_smt(char value[KNOB_VALUE_MAX])
{
    int result = file_knob_read(SMT_FILE, value);
    if (result == -ENOENT || strcmp(value, "notimplemented") == 0)
        return fail(ENODEV,
                    "this kernel has no switch for SMT; take the CPUs offline with online.cpu.LIST=off");
    if (strcmp(value, "notsupported") == 0)
        return fail(ENODEV, "the CPU has one thread a core, or the firmware has turned SMT off; look for SMT "
                            "or Hyper-Threading in the firmware's setup");
    if (strcmp(value, "forceoff") == 0)
        return fail(ENODEV, "SMT is forced off until the next boot, as by nosmt=force; boot without that");
    return result;
}

static int get_smt(const struct part *part, struct control_states *states, struct pool *pool)
{
    char value[KNOB_VALUE_MAX];
    int result = read_smt(value);
    struct control_state state = {.part = *part, .word = value, .choices = "on off"};
    return result < 0 ? result : control_states_add(states, &state, pool);
}

static int plan_smt(const struct part *part, const char *value, struct change_list *changes)
{
    (void)part;
    char now[KNOB_VALUE_MAX];
    bool on = false;
    int result = read_smt(now);
    /* POWER can run some of a core's threads, and then shows their number. */
    bool unchanged = strcmp(value, now) == 0;
    if (result == 0 && !unchanged)
        result = switch_parse(value, &on);
    if (result < 0)
        return result;
    const char *word = on ? "on" : "off";
    result = change_list_add(changes, &(struct change){.label = "smt",
                                                       .driver = &knob_driver_cpu_hotplug,
                                                       .address = SMT_FILE,
                                                       .value = unchanged ? now : word});
    /* Switching it on brings up every offline CPU, also those that were offline for another reason. */
    struct cpu_list cpus;
    switchable_cpus(&cpus);
    for (int cpu = -1; result == 0 && (cpu = cpu_list_next(&cpus, cpu)) >= 0;)
        result = add_online(changes, cpu, NULL);
    return result;
}

const struct control control_smt = {
    .name = "smt",
    .about = "more than one thread on each core",
    .parts = 1U << PART_ALL,
    .get = get_smt,
    .plan = plan_smt,
};

const struct control control_online = {
    .name = "online",
    .about = "whether the kernel uses a CPU",
    .parts = ANY_CPUS,
    .get = get_online,
    .plan = plan_online,
    .cross_check = check_one_stays,
};
