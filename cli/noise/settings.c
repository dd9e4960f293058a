/* The settings that add noise. They are only read. */
#include "core/topology.h"
#include "noise/result.h"
#include "os/allowance.h"
#include "os/host.h"
#include "os/sysfs.h"
#include "report/table.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#define THIS_CPU CPU_FOLDER "/cpu%d"
#define CLOCK_SOURCE "/sys/devices/system/clocksource/clocksource0"

enum { DEEP_IDLE_MICROSECONDS = 10, LINE = 256 };

#define NOTABLE_LOAD 0.2
#define NOTABLE_STEAL 0.01

static struct setting unknown(const char *reason)
{
    return (struct setting){.reason = reason};
}

/* Quiet if there is no fix. */
static struct setting found(struct noise *noise, const char *value, const char *fix)
{
    return (struct setting){.value = pool_string(&noise->pool, value), .adds_noise = fix != NULL, .fix = fix};
}

static struct setting unreadable(struct noise *noise, const char *path, int result)
{
    return unknown(result == -ENOENT ? pool_printf(&noise->pool, "there is no %s", path)
                                     : pool_printf(&noise->pool, "cannot read %s: %s", path,
                                                   result < 0 ? strerror(-result) : "it is empty"));
}

static const char *writing(struct noise *noise, const char *word, const char *path)
{
    return pool_printf(&noise->pool, "echo %s | sudo tee %s", word, path);
}

/* A number that is quiet when it is 0, or with `inverted` when it is not. */
static struct setting toggle(struct noise *noise, const char *path, bool inverted)
{
    uint64_t number;
    int result = sys_read_u64(&number, "%s", path);
    if (result < 0)
        return unreadable(noise, path, result);
    bool on = (number != 0) != inverted;
    return found(noise, on ? "on" : "off", on ? writing(noise, inverted ? "1" : "0", path) : NULL);
}

/* "powersave" holds the lowest clock, except under the drivers that choose the clock themselves. */
static bool holds_clock(const char *governor, int cpu)
{
    if (strcmp(governor, "powersave") != 0)
        return strcmp(governor, "performance") == 0 || strcmp(governor, "userspace") == 0;
    char driver[LINE];
    return sys_read_text(driver, sizeof(driver), THIS_CPU "/cpufreq/scaling_driver", cpu) > 0 &&
           strcmp(driver, "intel_pstate") != 0 && !strstr(driver, "epp");
}

static struct setting governor(struct noise *noise)
{
    char name[LINE];
    uint64_t least;
    uint64_t most;
    const char *path = pool_printf(&noise->pool, THIS_CPU "/cpufreq/scaling_governor", noise->cpu);
    int result = sys_read_text(name, sizeof(name), "%s", path);
    if (result <= 0)
        return unreadable(noise, path, result);
    bool fixed = sys_read_u64(&least, THIS_CPU "/cpufreq/scaling_min_freq", noise->cpu) >= 0 &&
                 sys_read_u64(&most, THIS_CPU "/cpufreq/scaling_max_freq", noise->cpu) >= 0 && least == most;
    bool steady = fixed || holds_clock(name, noise->cpu);
    return found(noise, name,
                 steady ? NULL : writing(noise, "performance", CPU_FOLDER "/cpu*/cpufreq/scaling_governor"));
}

static struct setting turbo(struct noise *noise)
{
    struct setting setting = toggle(noise, CPU_FOLDER "/intel_pstate/no_turbo", true);
    if (!setting.value)
        setting = toggle(noise, pool_printf(&noise->pool, THIS_CPU "/cpufreq/boost", noise->cpu), false);
    return setting.value ? setting : toggle(noise, CPU_FOLDER "/cpufreq/boost", false);
}

static struct setting smt(struct noise *noise)
{
    struct cpu_list siblings;
    const char *folder = pool_printf(&noise->pool, THIS_CPU "/topology", noise->cpu);
    int result = topology_read_set(&siblings, folder, "thread_siblings_list", "thread_siblings");
    if (result < 0)
        return unreadable(noise, pool_printf(&noise->pool, "%s/thread_siblings_list", folder), result);
    if (cpu_list_count(&siblings) < 2)
        return host_is_virtual() ? unknown("a virtual machine cannot see who shares the host's core")
                                 : found(noise, "off", NULL);
    struct text value = {0};
    text_add(&value, "CPUs ");
    cpu_list_format(&siblings, &value);
    text_add(&value, " share a core");
    struct setting setting =
        found(noise, text_string(&value), writing(noise, "off", CPU_FOLDER "/smt/control"));
    text_free(&value);
    return setting;
}

static struct setting idle_states(struct noise *noise)
{
    const char *deep = NULL;
    uint64_t slowest = 0;
    uint64_t latency;
    int state = 0;
    for (; sys_read_u64(&latency, THIS_CPU "/cpuidle/state%d/latency", noise->cpu, state) >= 0; state++) {
        uint64_t disabled;
        char name[LINE];
        if (latency <= DEEP_IDLE_MICROSECONDS ||
            (sys_read_u64(&disabled, THIS_CPU "/cpuidle/state%d/disable", noise->cpu, state) >= 0 &&
             disabled))
            continue;
        sys_read_text(name, sizeof(name), THIS_CPU "/cpuidle/state%d/name", noise->cpu, state);
        deep = deep ? pool_printf(&noise->pool, "%s, %s", deep, name) : pool_string(&noise->pool, name);
        slowest = latency > slowest ? latency : slowest;
    }
    if (state == 0)
        return unknown("the kernel lists no idle states for this CPU");
    if (!deep)
        return found(noise, "only shallow ones", NULL);
    return found(noise, pool_printf(&noise->pool, "%s: up to %.0f \u00b5s to wake", deep, (double)slowest),
                 pool_printf(&noise->pool, "sudo cpupower idle-set --disable-by-latency %d",
                             DEEP_IDLE_MICROSECONDS + 1));
}

static struct setting aslr(struct noise *noise)
{
    struct setting setting = toggle(noise, "/proc/sys/kernel/randomize_va_space", false);
    if (setting.adds_noise)
        setting.fix = "setarch -R CMD";
    return setting;
}

static struct setting huge_pages(struct noise *noise)
{
    const char *path = "/sys/kernel/mm/transparent_hugepage/enabled";
    char line[LINE];
    int result = sys_read_text(line, sizeof(line), "%s", path);
    if (result <= 0)
        return unreadable(noise, path, result);
    char *mode = line + (strchr(line, '[') ? strcspn(line, "[") + 1 : 0);
    mode[strcspn(mode, "]")] = '\0';
    return found(noise, mode, strcmp(mode, "always") == 0 ? writing(noise, "madvise", path) : NULL);
}

static struct setting numa_balancing(struct noise *noise)
{
    return toggle(noise, "/proc/sys/kernel/numa_balancing", false);
}

static struct setting nmi_watchdog(struct noise *noise)
{
    return toggle(noise, "/proc/sys/kernel/nmi_watchdog", false);
}

static struct setting clock_source(struct noise *noise)
{
    static const char *const slow[] = {"hpet", "acpi_pm", "pit", "jiffies", "refined-jiffies"};
    char name[LINE];
    char others[LINE];
    int result = sys_read_text(name, sizeof(name), CLOCK_SOURCE "/current_clocksource");
    if (result <= 0)
        return unreadable(noise, CLOCK_SOURCE "/current_clocksource", result);
    sys_read_text(others, sizeof(others), CLOCK_SOURCE "/available_clocksource");
    const char *fix = strstr(others, "tsc") ? writing(noise, "tsc", CLOCK_SOURCE "/current_clocksource")
                                            : "sudo dmesg | grep -i clocksource  # says why it was chosen";
    for (size_t i = 0; i < COUNT_OF(slow); i++)
        if (strcmp(name, slow[i]) == 0)
            return found(noise, name, fix);
    return found(noise, name, NULL);
}

static struct setting swap(struct noise *noise)
{
    enum { COLUMNS_BEFORE_USED = 3 };
    struct text table = {0};
    int result = sys_read_all(&table, "/proc/swaps");
    double bytes = 0;
    for (const char *at = text_string(&table); (at = strchr(at, '\n')) && *++at;) {
        for (int i = 0; i < COLUMNS_BEFORE_USED; i++) {
            at += strcspn(at, " \t\n");
            at += strspn(at, " \t");
        }
        bytes += 1024 * parse_double(at, NULL);
    }
    text_free(&table);
    if (result < 0)
        return unreadable(noise, "/proc/swaps", result);
    if (!(bytes > 0))
        return found(noise, "none in use", NULL);
    return found(noise, pool_printf(&noise->pool, "%s in use", format_quantity(&noise->pool, bytes, "B")),
                 "sudo swapoff -a  # if memory has room for it");
}

static struct setting core_types(struct noise *noise)
{
    struct topology topology;
    if (topology_read(&topology, &noise->pool) < 0)
        return unknown(pool_string(&noise->pool, erg_error()));
    for (size_t i = 0; i < topology.cpu_count; i++) {
        const struct topology_cpu *cpu = &topology.cpus[i];
        if (cpu->number == noise->cpu && !cpu->core_type)
            return found(noise, "one", NULL);
        if (cpu->number == noise->cpu)
            return found(noise, pool_printf(&noise->pool, "several; this is a %s", cpu->core_type),
                         pool_printf(&noise->pool, "taskset -c %d CMD", noise->cpu));
    }
    return unknown("this CPU is not among those online");
}

static struct setting cpu_quota(struct noise *noise)
{
    double cpus = allowed_cpu_quota();
    if (isinf(cpus))
        return sys_exists("/sys/fs/cgroup") ? found(noise, "none", NULL)
                                            : unreadable(noise, "/sys/fs/cgroup", -ENOENT);
    return found(noise, pool_printf(&noise->pool, "%.2f CPUs", cpus),
                 host_is_container() ? "docker run --cpuset-cpus LIST ...  # in place of --cpus"
                                     : "sudo systemctl set-property --runtime UNIT CPUQuota=");
}

static struct setting other_load(struct noise *noise)
{
    double cpus = noise->surroundings.other_cpus;
    if (isnan(cpus))
        return unknown("/proc/stat is missing or did not move");
    return found(noise, pool_printf(&noise->pool, "%.2f CPUs", cpus),
                 cpus >= NOTABLE_LOAD ? "ps -eo pcpu,pid,comm --sort=-pcpu | head  # then stop them" : NULL);
}

static struct setting steal(struct noise *noise)
{
    double share = noise->surroundings.stolen;
    if (isnan(share))
        return unknown(noise->surroundings.hides_steal
                           ? "this hypervisor has never reported any, and may not tell"
                           : "/proc/stat is missing, lacks this CPU or did not move");
    return found(noise, pool_printf(&noise->pool, "%.1f%% of the time", 100 * share),
                 share >= NOTABLE_STEAL ? "ergmeter compare 'CMD A' 'CMD B'  # or move to dedicated cores"
                                        : NULL);
}

static const struct check {
    const char *name;
    struct setting (*read)(struct noise *noise);
    const char *effect;
} checks[] = {
    {"other-load", other_load, "other tasks take turns on the CPU, and share its caches and power"},
    {"steal", steal, "the hypervisor runs others on this CPU; only interleaved runs cancel that"},
    {"cpu-quota", cpu_quota,
     "once the cgroup has used its quota, all its threads stop until the next period"},
    {"governor", governor, "the clock follows the load, so short or bursty work runs slower"},
    {"turbo", turbo, "the clock depends on temperature and on how many cores are busy"},
    {"smt", smt, "work on the other thread takes the core's units and caches"},
    {"core-types", core_types, "the same work takes longer on some cores, and the scheduler chooses"},
    {"idle-states", idle_states, "work that follows a sleep starts late, and may find the caches empty"},
    {"aslr", aslr, "each run has another layout, and so other conflicts in caches and predictors"},
    {"transparent-huge-pages", huge_pages,
     "a run gets huge pages or not by chance, and may wait for compaction"},
    {"numa-balancing", numa_balancing, "the kernel unmaps and moves pages while the program runs"},
    {"swap", swap, "a page that was swapped out costs a read from storage"},
    {"nmi-watchdog", nmi_watchdog, "it interrupts each CPU now and then, and holds one hardware counter"},
    {"clock-source", clock_source, "the clock is slow to read, or coarse"},
};

void noise_read_settings(struct noise *noise)
{
    noise->settings = pool_alloc(&noise->pool, COUNT_OF(checks) * sizeof(*noise->settings));
    for (size_t i = 0; noise->settings && i < COUNT_OF(checks); i++) {
        struct setting setting = checks[i].read(noise);
        setting.name = checks[i].name;
        setting.effect = setting.adds_noise ? checks[i].effect : NULL;
        noise->settings[noise->setting_count++] = setting;
    }
}
