/* The idle states that the kernel asked for, from cpuidle. */
#include "core/catalog.h"
#include "os/clock.h"
#include "os/host.h"
#include "os/kept_file.h"
#include "os/sysfs.h"
#include "sources/cpu/parts.h"
#include "sources/cpu/sleeps.h"
#include "sources/cpu/stat.h"

#include <errno.h>
#include <string.h>

enum { MOST_STATES = 16 }; /* the kernel allows 10 */

static const double FILE_COST = 3e-6;

/* A channel's detail. */
struct core_state {
    const struct part *core;
    size_t state, states;
};

struct cpu {
    int number;
    int error; /* of the last read */
    size_t states;
    struct cpu_state {
        struct kept_file file;
        uint64_t time_us;  /* as last read */
        uint64_t total_ns; /* corrected, since the first read */
    } * state;
    uint64_t read_at; /* 0 before the first read */
    struct cpu_times times;
    struct sleeps sleeps;
};

struct reader {
    struct kept_folder folder;
    struct cpu_stat stat;
    struct cpu *cpus;
    size_t cpu_count;
    struct output {
        const struct cpu *cpus;
        size_t cpu_count, state;
    } * outputs;
    size_t count;
};

/* Some drivers' names have spaces, such as "haltpoll idle". */
static bool read_state_name(char name[32], int cpu, size_t state)
{
    if (sys_read_text(name, 32, CPU_FOLDER "/cpu%d/cpuidle/state%zu/name", cpu, state) <= 0)
        return false;
    for (char *at = name; *at; at++)
        if (*at <= ' ' || *at > '~' || strchr(".,;/*{}", *at))
            *at = '_';
    return true;
}

static void add_core(struct catalog *catalog, const struct part *core)
{
    struct pool *pool = &catalog->set.pool;
    char names[MOST_STATES][32];
    size_t states = 0;
    while (states < MOST_STATES && read_state_name(names[states], core->cpus[0]->number, states))
        states++;
    for (size_t i = 0; i < states; i++) {
        struct channel channel = {
            .name = pool_printf(pool, "idle.%s%s", names[i], core->suffix),
            .unit = "fraction",
            .about = "time in an idle state that the kernel asked for, not what the hardware reached",
            .kind = CHANNEL_RATE,
            .scope = SCOPE_CPU,
            .flags = CHANNEL_FROM_OPEN,
            .scale = 1e-9 / (double)core->count,
            .update_period = SLEEP_RESOLUTION_NS * 1e-9,
            .read_cost = (double)core->count * FILE_COST,
            .detail = pool_copy(pool, &(struct core_state){core, i, states}, sizeof(struct core_state)),
        };
        if (channel.detail)
            catalog_add(catalog, &channel);
    }
}

static void discover(struct catalog *catalog)
{
    bool present = sys_exists(CPU_FOLDER "/cpu%d/cpuidle/state0", first_online_cpu());
    const struct parts *parts = present ? parts_read(&catalog->set.pool) : NULL;
    for (size_t i = 0; parts && i < parts->count; i++)
        if (parts->items[i].kind == PART_CORE)
            add_core(catalog, &parts->items[i]);
    if (parts)
        catalog_add_missing(catalog, "idle.*", "fraction", "the cpuidle driver has no such state", NULL);
    else if (host_is_virtual())
        catalog_add_missing(catalog, "idle.*", "fraction", "this virtual machine has no cpuidle driver",
                            NULL);
    else
        catalog_add_missing(catalog, "idle.*", "fraction", "the kernel has no cpuidle driver at work",
                            "enable C-states in the firmware, and boot without idle= or cpuidle.off=1");
}

/* All of a CPU's states are read, since each is corrected by their sum. */
static const struct cpu *enrol_core(struct reader *reader, const struct core_state *detail, struct pool *pool)
{
    const struct part *core = detail->core;
    for (size_t i = reader->cpu_count; i-- > 0;)
        if (reader->cpus[i].number == core->cpus[0]->number)
            return &reader->cpus[i];
    for (size_t i = 0; i < core->count; i++) {
        struct cpu *cpu = &reader->cpus[reader->cpu_count++];
        cpu->number = core->cpus[i]->number;
        cpu->state = pool_alloc(pool, detail->states * sizeof(*cpu->state));
        for (; cpu->state && cpu->states < detail->states; cpu->states++)
            cpu->state[cpu->states].file = (struct kept_file){
                pool_printf(pool, "cpu%d/cpuidle/state%zu/time", cpu->number, cpu->states), -1};
    }
    return &reader->cpus[reader->cpu_count - core->count];
}

static void *open_states(struct channel *const *channels, size_t count, const struct target *target,
                         struct pool *pool)
{
    (void)target;
    struct cpu_list wanted = {0};
    for (size_t i = 0; i < count; i++) {
        const struct part *core = ((const struct core_state *)channels[i]->detail)->core;
        for (size_t j = 0; j < core->count; j++)
            cpu_list_add(&wanted, core->cpus[j]->number);
    }
    struct reader *reader = pool_alloc(pool, sizeof(*reader));
    if (!reader || !(reader->outputs = pool_alloc(pool, count * sizeof(*reader->outputs))) ||
        !(reader->cpus = pool_alloc(pool, (size_t)cpu_list_count(&wanted) * sizeof(*reader->cpus))))
        return NULL;
    for (; reader->count < count; reader->count++) {
        const struct core_state *detail = channels[reader->count]->detail;
        reader->outputs[reader->count] =
            (struct output){enrol_core(reader, detail, pool), detail->core->count, detail->state};
    }
    if (pool->failed || kept_folder_open(&reader->folder, CPU_FOLDER) < 0)
        return NULL;
    bool blind = cpu_stat_open(&reader->stat) < 0;
    for (size_t i = 0; blind && i < count; i++)
        channels[i]->reason = "without /proc/stat, a sleep counts only once it has ended";
    return reader;
}

static int read_growth(const struct reader *reader, struct cpu *cpu, int64_t *growth)
{
    uint64_t times[MOST_STATES];
    for (size_t i = 0; i < cpu->states; i++) {
        int result = kept_file_read_u64(&reader->folder, &cpu->state[i].file, &times[i]);
        if (result < 0)
            return result;
    }
    for (size_t i = 0; i < cpu->states; i++) {
        growth[i] = (int64_t)(growth_from(cpu->state[i].time_us, times[i]) * 1000);
        cpu->state[i].time_us = times[i];
    }
    return 0;
}

/* Until a state is seen to grow, the one with the most time since boot stands for long sleeps. */
static void guess_deepest(struct cpu *cpu)
{
    for (size_t i = 0; i < cpu->states; i++)
        if (cpu->state[i].time_us >= cpu->state[cpu->sleeps.deepest].time_us)
            cpu->sleeps.deepest = i;
}

static int read_cpu(const struct reader *reader, struct cpu *cpu, uint64_t now)
{
    struct cpu_times times = cpu_stat_of(&reader->stat, cpu->number);
    if (cpu->times.listed && !times.listed)
        return -ENODEV;
    int64_t elapsed = (int64_t)(now - cpu->read_at);
    int64_t idle = (int64_t)growth_from(cpu->times.idle, times.idle);
    bool was_busy = times.busy > cpu->times.busy;
    bool idle_known = cpu->times.listed && (idle || was_busy || elapsed < SLEEP_RESOLUTION_NS);

    /* A CPU that was never idle has nothing new in its files. */
    int64_t growth[MOST_STATES] = {0};
    int result = idle_known && was_busy && !idle ? 0 : read_growth(reader, cpu, growth);
    if (result < 0)
        return result;
    if (cpu->read_at) {
        sleeps_settle(&cpu->sleeps, growth, cpu->states, elapsed, idle_known ? idle : -1);
        for (size_t i = 0; i < cpu->states; i++)
            cpu->state[i].total_ns += (uint64_t)growth[i];
    } else {
        guess_deepest(cpu);
    }
    cpu->read_at = now;
    cpu->times = times;
    return 0;
}

static bool read_states(void *opened, uint64_t ticks, struct reading *readings)
{
    (void)ticks;
    struct reader *reader = opened;
    cpu_stat_read(&reader->stat);
    uint64_t now = clock_ns();
    for (size_t i = 0; i < reader->cpu_count; i++)
        reader->cpus[i].error = -read_cpu(reader, &reader->cpus[i], now);
    bool all = true;
    for (size_t i = 0; i < reader->count; i++) {
        const struct output *output = &reader->outputs[i];
        readings[i].count = 0;
        readings[i].error = 0;
        for (const struct cpu *cpu = output->cpus; cpu != output->cpus + output->cpu_count; cpu++) {
            readings[i].count += cpu->state[output->state].total_ns;
            readings[i].error = cpu->error ? cpu->error : readings[i].error;
        }
        all &= !readings[i].error;
    }
    return all;
}

static void close_states(void *opened)
{
    struct reader *reader = opened;
    for (size_t i = 0; i < reader->cpu_count; i++)
        for (size_t j = 0; j < reader->cpus[i].states; j++)
            kept_file_close(&reader->cpus[i].state[j].file);
    cpu_stat_close(&reader->stat);
    kept_folder_close(&reader->folder);
}

const struct source source_cpuidle = {
    .name = "cpuidle",
    .prefixes = (const char *const[]){"idle.", NULL},
    .discover = discover,
    .open = open_states,
    .read = read_states,
    .close = close_states,
};
