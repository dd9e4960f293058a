/* The frequency of Intel's uncore: by TPMI's clusters, by sysfs's dies, or failing those by MSR 0x620. */
#include "base/error.h"
#include "control/cpu/bounds.h"
#include "control/cpu/msr.h"
#include "control/file_knob.h"
#include "core/cpu_id.h"

#include <ergmeter.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define FOLDER CPU_FOLDER "/intel_uncore_frequency"
#define LOAD_DRIVER "run `sudo modprobe intel-uncore-frequency`"

enum { RATIO_LIMIT = 0x620, RATIO_MASK = 0x7f, MIN_RATIO_SHIFT = 8, KHZ_A_RATIO = 100000 };
static const double STEP = 1e3 * KHZ_A_RATIO;

static const char *why_refused(const char *address, int error)
{
    if (error == EINVAL && strstr(address, "/uncore"))
        return "it lies beyond a limit set for the whole package, in package_*_die_*";
    return error == EPERM ? "the firmware has locked it" : NULL;
}

static int write_file(const char *address, const char *value)
{
    static const char *const patterns[] = {FOLDER "/*/m??_freq_khz", NULL};
    return file_knob_write(&(struct file_knob_rules){patterns, why_refused}, address, value);
}

const struct knob_driver knob_driver_uncore_frequency = {
    .name = "uncore-frequency",
    .read = file_knob_read,
    .write = write_file,
    .check = file_knob_check,
    .stage = bound_stage,
};

/* An address is cpuN/min or cpuN/max. Gives the field's shift, or an error. */
static int read_ratios(const char *address, int *cpu, uint64_t *ratios)
{
    const char *field = msr_knob_cpu(address, cpu);
    if (!field || (strcmp(field, "min") != 0 && strcmp(field, "max") != 0))
        return fail(EINVAL, "'%s' does not name an uncore ratio", address);
    int result = msr_get(*cpu, RATIO_LIMIT, ratios);
    return result < 0 ? result : bound_is_max(address) ? 0 : MIN_RATIO_SHIFT;
}

static int read_ratio(const char *address, char value[KNOB_VALUE_MAX])
{
    int cpu = 0;
    uint64_t ratios = 0;
    int shift = read_ratios(address, &cpu, &ratios);
    if (shift < 0)
        return shift;
    snprintf(value, KNOB_VALUE_MAX, "%d", (int)(ratios >> shift & RATIO_MASK) * KHZ_A_RATIO);
    return 0;
}

static int write_ratio(const char *address, const char *value)
{
    int cpu = 0;
    uint64_t ratios = 0;
    int kilohertz = number_in_name(value, "");
    if (kilohertz < 0 || kilohertz / KHZ_A_RATIO > RATIO_MASK)
        return fail(EINVAL, "'%s' is not an uncore frequency in kHz", value);
    int shift = read_ratios(address, &cpu, &ratios);
    if (shift < 0)
        return shift;
    ratios &= ~((uint64_t)RATIO_MASK << shift);
    return msr_put(cpu, RATIO_LIMIT, ratios | (uint64_t)(kilohertz / KHZ_A_RATIO) << shift);
}

static int check_ratio(const char *address)
{
    int cpu;
    return msr_knob_cpu(address, &cpu) ? msr_check(cpu) : -EINVAL;
}

const struct knob_driver knob_driver_uncore_ratio = {
    .name = "uncore-ratio",
    .read = read_ratio,
    .write = write_ratio,
    .check = check_ratio,
    .stage = bound_stage,
};

struct search {
    struct clock_domains *domains;
    const struct part *part;
    struct pool *pool;
    struct cpu_list packages; /* that have a domain, asked for or not */
};

/* `known` says whether the domain's least and most are the hardware's range. */
static int add_domain(struct search *search, int package, struct clock_domain domain, bool known)
{
    cpu_list_add(&search->packages, package);
    if (!part_has_package(search->part, package))
        return 0;
    domain.part = part_of_one(PART_PACKAGE, package);
    domain.grain = STEP;
    domain.lowest = known ? domain.least : STEP;
    domain.highest = known ? domain.most : STEP * RATIO_MASK;
    if (domain.least && domain.least <= domain.most && domain.most <= STEP * RATIO_MASK) {
        domain.step_count = (size_t)((domain.most - domain.least) / STEP) + 1;
        double *steps = pool_alloc(search->pool, domain.step_count * sizeof(*steps));
        if (!steps)
            return fail_no_memory();
        for (size_t i = 0; i < domain.step_count; i++)
            steps[i] = domain.least + STEP * (double)i;
        domain.steps = steps;
    }
    return clock_domains_add(search->domains, &domain, search->pool);
}

static double read_initial(const char *folder, const char *bound)
{
    uint64_t kilohertz;
    return sys_read_u64(&kilohertz, FOLDER "/%s/initial_%s_freq_khz", folder, bound) == 0
               ? (double)kilohertz * 1e3
               : 0;
}

static int add_folder(struct search *search, const char *folder, int package)
{
    struct clock_domain domain = {
        .driver = &knob_driver_uncore_frequency,
        .min_address = pool_printf(search->pool, FOLDER "/%s/min_freq_khz", folder),
        .max_address = pool_printf(search->pool, FOLDER "/%s/max_freq_khz", folder),
        .least = read_initial(folder, "min"),
        .most = read_initial(folder, "max"),
    };
    return add_domain(search, package, domain, domain.least && domain.most);
}

/*
 * A write to a package's folder would overwrite clusters that differ, and bind them from then on. So it
 * serves only where there are none, or for a user who may not read which package a cluster is in.
 */
static int search_folders(struct search *search)
{
    struct names folders;
    sys_list(search->pool, &folders, FOLDER);
    int result = 0;
    for (size_t i = 0; result == 0 && i < folders.count; i++) {
        uint64_t package;
        if (starts_with(folders.items[i], "uncore") &&
            sys_read_u64(&package, FOLDER "/%s/package_id", folders.items[i]) == 0 && package < MAX_CPUS)
            result = add_folder(search, folders.items[i], (int)package);
    }
    const struct cpu_list clustered = search->packages;
    for (size_t i = 0; result == 0 && i < folders.count; i++) {
        const char *name = folders.items[i];
        int package = starts_with(name, "package_") ? (int)strtol(name + strlen("package_"), NULL, 10) : -1;
        if (package >= 0 && !cpu_list_has(&clustered, package))
            result = add_folder(search, name, package);
    }
    return result;
}

static bool starts_die(const struct topology *topology, size_t index)
{
    const struct topology_cpu *cpu = &topology->cpus[index];
    for (const struct topology_cpu *earlier = topology->cpus; earlier < cpu; earlier++)
        if (earlier->package == cpu->package && earlier->die == cpu->die)
            return false;
    return true;
}

static int search_registers(struct search *search)
{
    if (strcmp(cpu_id_read().vendor, "GenuineIntel") != 0)
        return fail(ENODEV, "only Intel's CPUs have an uncore frequency that can be set; set max-frequency "
                            "or power-limit instead");
    struct topology topology;
    int result = topology_read(&topology, search->pool);
    for (size_t i = 0; result == 0 && i < topology.cpu_count; i++) {
        if (!starts_die(&topology, i))
            continue;
        int cpu = topology.cpus[i].number;
        uint64_t ratios = 0;
        if (msr_get(cpu, RATIO_LIMIT, &ratios) < 0)
            return fail(ENODEV, "the kernel shows no uncore frequency (" LOAD_DRIVER "), and %s",
                        erg_error());
        if (!(ratios & RATIO_MASK))
            return fail(
                ENODEV,
                "this CPU shows no uncore frequency, as is usual in a virtual machine; run on the real one");
        struct clock_domain domain = {
            .driver = &knob_driver_uncore_ratio,
            .min_address = pool_printf(search->pool, "cpu%d/min", cpu),
            .max_address = pool_printf(search->pool, "cpu%d/max", cpu),
            .least = STEP * (double)(ratios >> MIN_RATIO_SHIFT & RATIO_MASK),
            .most = STEP * (double)(ratios & RATIO_MASK),
        };
        result = add_domain(search, package_number(&topology.cpus[i]), domain, false);
    }
    return result;
}

static int find_uncores(struct clock_domains *domains, const struct part *part,
                        const struct change_list *changes, struct pool *pool)
{
    (void)changes;
    struct search search = {.domains = domains, .part = part, .pool = pool};
    int result = search_folders(&search);
    if (result == 0 && !cpu_list_count(&search.packages))
        result = search_registers(&search);
    int missing = result == 0 ? part_first_missing(part, &search.packages) : -1;
    if (missing >= 0)
        return fail(ENODEV, "there is no package %d; the packages are %s", missing,
                    cpus_text(pool, &search.packages));
    return result;
}

static int cross_check(struct change_list *changes)
{
    int result = bounds_cross_check(changes, &knob_driver_uncore_frequency);
    return result < 0 ? result : bounds_cross_check(changes, &knob_driver_uncore_ratio);
}

static const struct clock_kind uncores = {"uncore-frequency", find_uncores};

BOUND_CONTROL(min_uncore_frequency, uncores, BOUND_MIN, "min-uncore-frequency",
              "the lowest frequency of the shared cache and interconnect", ANY_PACKAGES, cross_check);
BOUND_CONTROL(max_uncore_frequency, uncores, BOUND_MAX, "max-uncore-frequency",
              "the highest frequency of the shared cache and interconnect", ANY_PACKAGES, cross_check);
BOUND_CONTROL(uncore_frequency, uncores, BOUND_BOTH, "uncore-frequency",
              "the uncore's lowest and highest frequency at once", ANY_PACKAGES, cross_check);
