#include "analysis/facts.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

/* Counters take turns every few milliseconds, so each needs this many seconds for a fair sample. */
static const double SHORTEST_SCALED_TIME = 0.5;
/* A slow core that is busy most of the time. */
static const double FEWEST_CYCLES_A_SECOND = 7e8;
static const double FEWEST_SLOTS_A_CYCLE = 4;
static const double ONE_KIND_OF_CORE = 0.8;

/* Top-down's own approximations, as under SMT, are small beside the thresholds of a finding. */
static enum erg_status standing(const struct value *value)
{
    /* Counters that take turns by pass are no worse than those that do so within one. */
    if (value->across_passes && value->of_counts <= ERG_SCALED)
        return ERG_SCALED;
    return starts_with(value->public.name, "topdown.") ? value->of_counts : value->public.status;
}

static double trusted(const struct erg_values *values, const char *name, enum erg_status worst)
{
    const struct value *value = values_find(values, name);
    return value && standing(value) <= worst ? value->public.value : NAN;
}

static double measured(const struct erg_values *values, const char *name)
{
    return trusted(values, name, ERG_MEASURED);
}

static const struct value *find_metric(const struct facts *facts, const char *name)
{
    /* E-cores have no memory-bound, and their core-bound is not the rest of the back end but a small part. */
    if (strcmp(name, "topdown.core-bound") == 0 && !find_metric(facts, "topdown.memory-bound"))
        return NULL;
    char of_core[CHANNEL_NAME_MAX];
    snprintf(of_core, sizeof(of_core), "%s%s", name, facts->core_suffix);
    const struct value *value = values_find(facts->values, of_core);
    value = value_is_available(value) ? value : values_find(facts->values, name);
    if (!value_is_available(value) && strcmp(name, "llc-mpki") == 0)
        return find_metric(facts, "l3-mpki");
    enum erg_status worst = facts->wall < SHORTEST_SCALED_TIME ? ERG_MEASURED : ERG_SCALED;
    return facts->counters_tell && value && standing(value) <= worst ? value : NULL;
}

double facts_metric(const struct facts *facts, const char *name)
{
    const struct value *value = find_metric(facts, name);
    return value ? value->public.value : NAN;
}

/* On a hybrid CPU, level 2 and the misses are known for each kind of core apart. */
static const char *main_kind_of_core(const struct erg_values *values)
{
    double all = trusted(values, "topdown.slots", ERG_SCALED);
    double on_e_cores = trusted(values, "topdown.slots.e-core", ERG_SCALED) / all;
    bool has_p = value_is_available(values_find(values, "topdown.retiring.p-core"));
    bool has_e = value_is_available(values_find(values, "topdown.retiring.e-core"));
    if (has_p && (!has_e || 1 - on_e_cores > ONE_KIND_OF_CORE))
        return ".p-core";
    return has_e && (!has_p || on_e_cores > ONE_KIND_OF_CORE) ? ".e-core" : "";
}

static double rough_cycles(const struct erg_values *values)
{
    static const char *const slots[] = {"topdown.slots", "topdown.slots.p-core", "topdown.slots.e-core"};
    double cycles = trusted(values, "cycles", ERG_SCALED);
    double most_slots = NAN;
    for (size_t i = 0; i < COUNT_OF(slots); i++)
        most_slots = fmax(most_slots, trusted(values, slots[i], ERG_SCALED));
    return isnan(cycles) ? most_slots / FEWEST_SLOTS_A_CYCLE : cycles;
}

static void gather_top_down(struct facts *facts)
{
    facts->retiring = facts_metric(facts, "topdown.retiring");
    facts->frontend = facts_metric(facts, "topdown.frontend-bound");
    facts->speculation = facts_metric(facts, "topdown.bad-speculation");
    facts->backend = facts_metric(facts, "topdown.backend-bound");
    double sum = facts->retiring + facts->frontend + facts->speculation + facts->backend +
                 fmax(0, facts_metric(facts, "topdown.smt-contention"));
    double least = fmin(fmin(facts->retiring, facts->frontend), fmin(facts->speculation, facts->backend));
    /* Counters that saw different phases of the program give shares that do not make a whole. */
    if (!(fabs(sum - 1) <= 0.1 && least >= -0.05))
        facts->retiring = facts->frontend = facts->speculation = facts->backend = NAN;
}

bool facts_gather(struct facts *facts, const struct erg_values *values)
{
    *facts = (struct facts){
        .values = values,
        .wall = measured(values, "wall-time"),
        .cpu = measured(values, "cpu-time"),
        .system = measured(values, "system-time"),
        .queued = measured(values, "run-queue-time"),
        .faults = measured(values, "page-faults"),
        .major_faults = measured(values, "major-faults"),
        .switches = measured(values, "context-switches"),
        .preemptions = measured(values, "forced-switches"),
        .storage_bytes = measured(values, "storage-traffic"),
        .io_calls = measured(values, "io.read-calls") + measured(values, "io.write-calls"),
        .core_suffix = main_kind_of_core(values),
    };
    facts->waits = facts->switches - facts->preemptions;
    if (isnan(facts->cpu))
        facts->cpu = measured(values, "user-time") + facts->system;
    if (isnan(facts->storage_bytes))
        facts->storage_bytes = measured(values, "io.storage-read") + measured(values, "io.storage-written");
    facts->busy = facts->cpu / (facts->wall - fmax(0, facts->queued));

    /* Imported counts may come without any time. A time that is only an estimate was cut off. */
    double cycles = rough_cycles(values);
    bool is_timed = value_is_available(values_find(values, "wall-time"));
    double length = is_timed ? facts->wall : cycles / FEWEST_CYCLES_A_SECOND;
    facts->counters_tell = isnan(facts->busy) ? cycles >= FEWEST_CYCLES_A_SECOND * length * (1 - 1e-9)
                                              : facts->busy >= MOSTLY_BUSY;
    gather_top_down(facts);
    return length >= SHORTEST_JUDGED_TIME;
}

static const struct {
    unsigned evidence;
    const char *name, *before;
    double scale;
    const char *after;
} metric_phrases[] = {
    {SHOW_MEMORY, "topdown.memory-bound", "", 100, "% of slots waited for memory"},
    {SHOW_CORE, "topdown.core-bound", "", 100, "% of slots waited for execution units or results"},
    {SHOW_MEMORY, "topdown.resource-bound", "", 100, "% of slots found a queue or buffer full"},
    {SHOW_CORE, "topdown.heavy-operations", "", 100, "% of slots went to complex instructions"},
    {SHOW_FETCH, "topdown.fetch-latency", "", 100, "% of slots were lost to fetch latency"},
    {SHOW_FETCH, "topdown.fetch-bandwidth", "", 100, "% to fetch bandwidth"},
    {SHOW_BRANCHES, "topdown.branch-mispredicts", "", 100, "% of slots were lost to mispredictions"},
    {SHOW_BRANCHES, "topdown.machine-clears", "", 100, "% to machine clears"},
    {SHOW_MEMORY | SHOW_CORE, "stalls.backend", "the back end stalled in ", 100, "% of cycles"},
    {SHOW_FETCH, "stalls.frontend", "the front end stalled in ", 100, "% of cycles"},
    {SHOW_IPC, "ipc", "", 1, " instructions a cycle"},
    {SHOW_MEMORY, "l1d-mpki", "", 1, " L1 misses per 1000 instructions"},
    {SHOW_MEMORY, "l2-mpki", "", 1, " L2 misses per 1000 instructions"},
    {SHOW_MEMORY, "llc-mpki", "", 1, " last-level cache misses per 1000 instructions"},
    {SHOW_MEMORY, "dtlb-mpki", "", 1, " TLB misses per 1000 instructions"},
    {SHOW_MEMORY, "dram-bandwidth", "the machine's DRAM moved ", 1e-9, " GB/s"},
    {SHOW_FETCH, "l1i-mpki", "", 1, " instruction cache misses per 1000 instructions"},
    {SHOW_FETCH, "itlb-mpki", "", 1, " instruction TLB misses per 1000 instructions"},
    {SHOW_BRANCHES, "branch-mpki", "", 1, " branch misses per 1000 instructions"},
    {SHOW_FLOPS, "flop-rate", "", 1e-9, " GFLOP/s"},
    {SHOW_FLOPS, "flop-rate.scalar", "", 1e-9, " GFLOP/s of it scalar"},
};

struct sentence {
    struct text text;
    bool scaled, across_passes;
};

static void note_standing(struct sentence *sentence, const struct value *value)
{
    sentence->scaled |= standing(value) == ERG_SCALED;
    sentence->across_passes |= value->across_passes;
}

static void add_figure(struct sentence *sentence, const char *joint, const char *before, double figure,
                       int decimals, const char *after)
{
    if (isfinite(figure))
        text_printf(&sentence->text, "%s%s%.*f%s", sentence->text.length ? joint : "", before, decimals,
                    fmax(0, figure), after);
}

static void describe_time(const struct facts *facts, unsigned evidence, struct sentence *out)
{
    double share = facts->cpu / facts->wall;
    if (evidence & SHOW_TIME && !isnan(share)) {
        if (share > 1.05)
            add_figure(out, "", "it kept ", share, 1, " CPUs busy over");
        else
            add_figure(out, "", "it ran for ", fmin(100, 100 * share), 0, "% of");
        add_figure(out, " ", "", facts->wall, 2, " s");
        if (facts->queued >= 0.05 * facts->wall)
            add_figure(out, " ", "and stood in line for a CPU for ", 100 * facts->queued / facts->wall, 0,
                       "%");
    }
    if (evidence & SHOW_KERNEL)
        add_figure(out, "; ", "", 100 * facts->system / facts->cpu, 0, "% of its CPU time was in the kernel");
    if (evidence & SHOW_SWITCHES && isnan(facts->waits)) {
        add_figure(out, "; ", "it had ", facts->switches, 0,
                   facts->switches == 1 ? " context switch" : " context switches");
    } else if (evidence & SHOW_SWITCHES) {
        add_figure(out, "; ", "it blocked ", facts->waits, 0, facts->waits == 1 ? " time" : " times");
        add_figure(out, "; ", "it was preempted ", facts->preemptions, 0,
                   facts->preemptions == 1 ? " time" : " times");
    }
    if (evidence & SHOW_FAULTS && facts->faults > 1) {
        add_figure(out, "; ", "it had ", facts->faults, 0, " page faults");
        if (facts->major_faults > 0)
            add_figure(out, ", ", "", facts->major_faults, 0, " of them from storage");
    }
    if (evidence & SHOW_IO && facts->storage_bytes >= 0.01 * 0x1p20)
        add_figure(out, "; ", "", facts->storage_bytes / 0x1p20, 2, " MiB went to or came from storage");
    if (evidence & SHOW_IO && facts->io_calls > 1)
        add_figure(out, "; ", "it made ", facts->io_calls, 0, " calls to read or write");
}

static void describe_slots(const struct facts *facts, struct sentence *out)
{
    const char *whose = !*facts->core_suffix                         ? "of the pipeline's slots "
                        : strcmp(facts->core_suffix, ".p-core") == 0 ? "of the P-cores' slots "
                                                                     : "of the E-cores' slots ";
    add_figure(out, "; ", whose, 100 * facts->retiring, 0, "% did useful work");
    add_figure(out, ", ", "", 100 * facts->backend, 0, "% stalled in the back end");
    add_figure(out, ", ", "", 100 * facts->frontend, 0, "% in the front end");
    add_figure(out, ", ", "", 100 * facts->speculation, 0, "% went to bad speculation");
    add_figure(out, ", ", "", 100 * facts_metric(facts, "topdown.smt-contention"), 0,
               "% to the core's other thread");
    note_standing(out, find_metric(facts, "topdown.retiring"));
    note_standing(out, find_metric(facts, "topdown.backend-bound"));
}

const char *facts_describe(const struct facts *facts, unsigned evidence, struct pool *pool)
{
    struct sentence out = {0};
    describe_time(facts, evidence, &out);
    if (evidence & SHOW_SLOTS && !isnan(facts->retiring))
        describe_slots(facts, &out);
    for (size_t i = 0; i < COUNT_OF(metric_phrases); i++) {
        const struct value *value = find_metric(facts, metric_phrases[i].name);
        if (!value || !(evidence & metric_phrases[i].evidence))
            continue;
        double figure = value->public.value * metric_phrases[i].scale;
        add_figure(&out, "; ", metric_phrases[i].before, figure,
                   metric_phrases[i].scale == 100 ? 0 : 1 + (figure < 10), metric_phrases[i].after);
        note_standing(&out, value);
    }
    if (out.text.length && out.text.data[0] >= 'a')
        out.text.data[0] -= 'a' - 'A';
    const char *caveat = out.scaled ? " (from counters that took turns)" : "";
    const char *sentence = pool_printf(pool, "%s%s.", text_string(&out.text),
                                       out.across_passes ? " (from several passes of the command)" : caveat);
    pool->failed |= out.text.failed;
    text_free(&out.text);
    return sentence;
}
