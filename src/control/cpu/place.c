#include "control/cpu/place.h"

#include "base/error.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int number_in_name(const char *name, const char *prefix)
{
    const char *digits = starts_with(name, prefix) ? name + strlen(prefix) : "";
    size_t length = strlen(digits);
    return length && length < 9 && strspn(digits, "0123456789") == length ? (int)strtol(digits, NULL, 10)
                                                                          : -1;
}

void listed_cpus(struct cpu_list *cpus)
{
    *cpus = (struct cpu_list){0};
    topology_list_numbered(cpus, CPU_FOLDER, "cpu");
}

void online_cpus(struct cpu_list *cpus)
{
    if (sys_read_cpus(cpus, CPU_FOLDER "/online") == 0 && cpu_list_count(cpus))
        return;
    memset(cpus, 0xff, sizeof(*cpus));
    struct cpu_list listed;
    listed_cpus(&listed);
    for (int cpu = -1; (cpu = cpu_list_next(&listed, cpu)) >= 0;) {
        uint64_t online;
        if (sys_read_u64(&online, CPU_FOLDER "/cpu%d/online", cpu) == 0 && !online)
            cpu_list_remove(cpus, cpu);
    }
}

bool part_has_package(const struct part *part, int package)
{
    return part->kind == PART_ALL || cpu_list_has(&part->numbers, package);
}

int part_first_missing(const struct part *part, const struct cpu_list *found)
{
    if (part->kind == PART_ALL)
        return -1;
    int number = -1;
    do
        number = cpu_list_next(&part->numbers, number);
    while (number >= 0 && cpu_list_has(found, number));
    return number;
}

static int package_cpus(const struct part *part, struct cpu_list *cpus, struct pool *pool)
{
    struct topology topology;
    int result = topology_read(&topology, pool);
    if (result < 0)
        return result;
    struct cpu_list packages = {0};
    *cpus = (struct cpu_list){0};
    for (size_t i = 0; i < topology.cpu_count; i++) {
        int package = package_number(&topology.cpus[i]);
        cpu_list_add(&packages, package);
        if (part_has_package(part, package))
            cpu_list_add(cpus, topology.cpus[i].number);
    }
    int missing = part_first_missing(part, &packages);
    if (missing >= 0)
        return fail(ENODEV, "there is no package %d with a CPU online; the packages are %s", missing,
                    cpus_text(pool, &packages));
    return 0;
}

int part_online_cpus(const struct part *part, struct cpu_list *cpus)
{
    if (part->kind == PART_PACKAGE) {
        struct pool pool = {0};
        int result = package_cpus(part, cpus, &pool);
        pool_free(&pool);
        return result;
    }
    online_cpus(cpus);
    int missing = part_first_missing(part, cpus);
    if (missing >= 0 && sys_exists(CPU_FOLDER "/cpu%d", missing))
        return fail(ENODEV, "CPU %d is offline, and takes no settings; first set online.cpu.%d=on", missing,
                    missing);
    if (missing >= 0)
        return fail(ENODEV, "there is no CPU %d", missing);
    if (part->kind == PART_CPU)
        *cpus = part->numbers;
    return 0;
}

struct part part_of_one(enum part_kind kind, int number)
{
    struct part part = {.kind = kind};
    cpu_list_add(&part.numbers, number);
    return part;
}

const char *cpus_text(struct pool *pool, const struct cpu_list *cpus)
{
    struct text text = {0};
    cpu_list_format(cpus, &text);
    const char *string = pool_string(pool, text_string(&text));
    text_free(&text);
    return string;
}

const char *part_label(struct pool *pool, const char *name, const struct part *part)
{
    if (part->kind == PART_ALL)
        return name;
    return pool_printf(pool, "%s.%s.%s", name, part->kind == PART_CPU ? "cpu" : "package",
                       cpus_text(pool, &part->numbers));
}
