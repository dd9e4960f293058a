/* The rules, of which the first that holds gives the finding. A comparison with an unknown fact is false. */
#include "analysis/findings.h"

#include "analysis/facts.h"

#include <math.h>

/* ---- Where the time went, by the kernel's accounts ---- */

static double time_off_cpu(const struct facts *facts)
{
    return facts->wall - facts->cpu - fmax(0, facts->queued);
}

static bool is_queued(const struct facts *facts)
{
    bool never_blocked = facts->waits == 0 && facts->preemptions >= 10;
    return isnan(facts->queued) ? never_blocked && facts->busy <= 0.6 : facts->queued >= 0.4 * facts->wall;
}

static bool is_off_cpu(const struct facts *facts)
{
    return facts->busy <= 0.4;
}

/* Counts of switches do not say how long each lasted, so without the queue's time they must be one-sided. */
static bool was_blocked(const struct facts *facts)
{
    if (!isnan(facts->queued))
        return facts->waits != 0;
    if (isnan(facts->waits))
        return facts->switches <= 4;
    return facts->waits > 0 && facts->preemptions <= fmax(4, facts->waits / 4);
}

static bool is_waiting(const struct facts *facts)
{
    return is_off_cpu(facts) && was_blocked(facts);
}

/* Many short waits, each with its share of traffic. One long sleep after writing a file is not that. */
static bool waits_for_storage(const struct facts *facts)
{
    /* A fast disk keeps the kernel busy for as long as it is waited for. */
    bool does_little_else =
        is_off_cpu(facts) || (facts->busy < MOSTLY_BUSY && facts->system >= 0.8 * facts->cpu);
    return does_little_else && was_blocked(facts) && facts->waits >= 20 &&
           facts->storage_bytes >= 1024 * facts->waits && time_off_cpu(facts) <= 0.02 * facts->waits;
}

static bool waits_for_pages(const struct facts *facts)
{
    return waits_for_storage(facts) && facts->major_faults >= 0.5 * facts->waits;
}

static bool is_on_cpu(const struct facts *facts)
{
    return facts->busy >= MOSTLY_BUSY;
}

static bool is_in_kernel(const struct facts *facts)
{
    return is_on_cpu(facts) && facts->system >= 0.3 * facts->cpu;
}

/* A fault takes from under 1 µs to some 10 µs in a virtual machine. */
static bool is_faulting(const struct facts *facts)
{
    return is_in_kernel(facts) && facts->system <= 10e-6 * facts->faults &&
           !(facts->io_calls > facts->faults);
}

static bool is_copying(const struct facts *facts)
{
    return is_in_kernel(facts) &&
           (facts->system <= 5e-6 * facts->io_calls || facts->storage_bytes >= 2e8 * facts->system);
}

/* Not even clearing a huge page takes that long. */
static bool is_calling(const struct facts *facts)
{
    return is_in_kernel(facts) && facts->system >= 2e-3 * facts->faults;
}

static bool is_computing(const struct facts *facts)
{
    return is_on_cpu(facts) && facts->system < 0.3 * facts->cpu;
}

/* ---- What the CPU did with it, by its counters ---- */

static bool loses_most_to(const struct facts *facts, double share, double other, double another)
{
    return share >= 0.25 && share >= fmax(other, another) + 0.05 && facts->retiring < 0.6 &&
           !(facts_metric(facts, "topdown.smt-contention") > share);
}

static bool is_mostly(const struct facts *facts, const char *part, double whole)
{
    return facts_metric(facts, part) >= 0.6 * whole;
}

static bool lacks_top_down(const struct facts *facts)
{
    return isnan(facts->retiring);
}

static bool is_slow(const struct facts *facts)
{
    return facts_metric(facts, "ipc") < 1;
}

static bool is_backend(const struct facts *facts)
{
    if (lacks_top_down(facts))
        return is_slow(facts) && facts_metric(facts, "stalls.backend") >= 0.5;
    return loses_most_to(facts, facts->backend, facts->frontend, facts->speculation);
}

static bool is_memory(const struct facts *facts)
{
    if (!lacks_top_down(facts) && !isnan(facts_metric(facts, "topdown.memory-bound")))
        return is_backend(facts) && is_mostly(facts, "topdown.memory-bound", facts->backend);
    return (lacks_top_down(facts) ? is_slow(facts) : is_backend(facts)) &&
           (facts_metric(facts, "llc-mpki") >= 5 || facts_metric(facts, "l2-mpki") >= 20);
}

/* The traffic is the whole machine's, so the task's own misses must not speak against it. */
static bool is_memory_bandwidth(const struct facts *facts)
{
    return is_memory(facts) && facts_metric(facts, "dram-bandwidth") >= 4e9 * facts->busy &&
           !(facts_metric(facts, "llc-mpki") < 1);
}

static bool is_memory_latency(const struct facts *facts)
{
    return is_memory(facts) && facts_metric(facts, "dram-bandwidth") <= 1.5e9 * facts->busy &&
           facts_metric(facts, "llc-mpki") >= 5;
}

static bool is_core(const struct facts *facts)
{
    return is_backend(facts) && is_mostly(facts, "topdown.core-bound", facts->backend);
}

static bool is_frontend(const struct facts *facts)
{
    if (lacks_top_down(facts))
        return is_slow(facts) &&
               (facts_metric(facts, "stalls.frontend") >= 0.5 || facts_metric(facts, "l1i-mpki") >= 20);
    return loses_most_to(facts, facts->frontend, facts->backend, facts->speculation);
}

static bool is_fetch_latency(const struct facts *facts)
{
    return is_frontend(facts) && is_mostly(facts, "topdown.fetch-latency", facts->frontend);
}

static bool is_fetch_bandwidth(const struct facts *facts)
{
    return is_frontend(facts) && is_mostly(facts, "topdown.fetch-bandwidth", facts->frontend);
}

static bool is_speculation(const struct facts *facts)
{
    return loses_most_to(facts, facts->speculation, facts->frontend, facts->backend);
}

static bool is_machine_clears(const struct facts *facts)
{
    return is_speculation(facts) && is_mostly(facts, "topdown.machine-clears", facts->speculation);
}

static bool is_branches(const struct facts *facts)
{
    const double cycles_a_miss = 15;
    double lost = facts_metric(facts, "branch-mpki") / 1000 * facts_metric(facts, "ipc") * cycles_a_miss;
    if (lacks_top_down(facts))
        return lost >= 0.3;
    return is_speculation(facts) &&
           (is_mostly(facts, "topdown.branch-mispredicts", facts->speculation) || lost >= 0.15);
}

static bool is_sibling(const struct facts *facts)
{
    double share = facts_metric(facts, "topdown.smt-contention");
    return loses_most_to(facts, share, facts->backend, fmax(facts->frontend, facts->speculation));
}

static bool is_retiring(const struct facts *facts)
{
    return facts->retiring >= 0.6;
}

/* Only where arithmetic is a good part of the work. */
static bool is_scalar(const struct facts *facts)
{
    double scalar = facts_metric(facts, "flop-rate.scalar");
    bool has_headroom =
        is_retiring(facts) || is_core(facts) || (lacks_top_down(facts) && facts_metric(facts, "ipc") >= 1.5);
    return has_headroom && scalar >= 0.8 * facts_metric(facts, "flop-rate") &&
           scalar >= 5e8 * fmax(1, facts->busy);
}

enum { SHOW_PIPELINE = SHOW_TIME | SHOW_SLOTS | SHOW_IPC };

static const char COUNT_CALLS[] = "Count the calls with `strace -c -f`, then batch or avoid the commonest.";

static const struct rule {
    const char *bound;
    bool (*holds)(const struct facts *facts);
    unsigned evidence;
    const char *verdict, *advice;
} rules[] = {
    {"cpu-contention", is_queued, SHOW_TIME | SHOW_SWITCHES,
     "Waiting for a CPU: it was ready to run, but had none.",
     "Use no more threads than CPUs, and check for other load, CPU affinity and a container's CPU quota."},
    {"major-faults", waits_for_pages, SHOW_TIME | SHOW_SWITCHES | SHOW_FAULTS | SHOW_IO,
     "Paging: waiting for pages from swap or from mapped files.",
     "Use less memory, or read mapped files in order or ahead with madvise(MADV_WILLNEED)."},
    {"storage", waits_for_storage, SHOW_TIME | SHOW_SWITCHES | SHOW_IO,
     "Waiting, most likely for storage I/O.",
     "Sync less often, and make requests larger or several at once; -e 'disk.*' shows how busy the disk is."},
    {"waiting", is_waiting, SHOW_TIME | SHOW_SWITCHES,
     "Waiting most of the time: asleep, or blocked on a lock, another thread, a pipe or a device.",
     "Shorten what it waits for, or do other work meanwhile."},
    {"off-cpu", is_off_cpu, SHOW_TIME | SHOW_SWITCHES,
     "Mostly not running: blocked, or waiting for a free CPU.",
     "Measure the regions of each thread with -m why, which tells the two apart."},
    {"page-faults", is_faulting, SHOW_TIME | SHOW_KERNEL | SHOW_FAULTS,
     "Paging: the kernel is busy mapping memory that is touched for the first time.",
     "Reuse buffers and processes instead of making new ones, or use huge pages."},
    {"io-calls", is_copying, SHOW_TIME | SHOW_KERNEL | SHOW_IO,
     "I/O: the kernel is busy with its reads and writes.", "Move less data, in fewer and larger calls."},
    {"kernel", is_calling, SHOW_TIME | SHOW_KERNEL | SHOW_IO, "Much of its time goes to system calls.",
     COUNT_CALLS},
    {"kernel", is_in_kernel, SHOW_TIME | SHOW_KERNEL | SHOW_FAULTS | SHOW_IO,
     "Much of its time goes to the kernel, for system calls or page faults.", COUNT_CALLS},

    {"memory-bandwidth", is_memory_bandwidth, SHOW_PIPELINE | SHOW_MEMORY,
     "Bound by memory, most likely its bandwidth.",
     "Move fewer bytes, with smaller types, fused loops or blocks that fit the cache; `ergmeter roofline` "
     "shows the limit."},
    {"memory-latency", is_memory_latency, SHOW_PIPELINE | SHOW_MEMORY,
     "Bound by memory latency: loads miss the caches, a few at a time.",
     "Replace chains of pointers by arrays, prefetch or interleave the lookups, and try huge pages."},
    {"memory", is_memory, SHOW_PIPELINE | SHOW_MEMORY, "Bound by memory: the CPU waits for loads and stores.",
     "Make the data smaller, walk it in order, and reuse it while it is in the cache."},
    {"scalar-arithmetic", is_scalar, SHOW_PIPELINE | SHOW_CORE | SHOW_FLOPS,
     "Bound by floating-point arithmetic that is not vectorised.",
     "Compile with -O3 -march=native and read the vectoriser's report, or call a tuned library."},
    {"core", is_core, SHOW_PIPELINE | SHOW_CORE | SHOW_FLOPS,
     "Bound by the core: instructions wait for each other or for an execution unit.",
     "Break long chains of dependent operations, and avoid divisions and square roots."},
    {"backend", is_backend, SHOW_PIPELINE | SHOW_MEMORY | SHOW_CORE,
     "Bound by the CPU's back end: instructions wait for data or for execution units.",
     "Try it on data that fits the cache: if that is no faster for its size, look for dependent operations."},
    {"machine-clears", is_machine_clears, SHOW_PIPELINE | SHOW_BRANCHES,
     "Bound by machine clears, which empty the pipeline.",
     "Look for threads that write to one cache line, and for code that modifies itself."},
    {"branch-misses", is_branches, SHOW_PIPELINE | SHOW_BRANCHES, "Bound by mispredicted branches.",
     "Sort or group the data, or replace unpredictable branches by arithmetic or tables."},
    {"bad-speculation", is_speculation, SHOW_PIPELINE | SHOW_BRANCHES,
     "Bound by bad speculation: the CPU throws away work that it began.",
     "Look for unpredictable branches with `ergmeter profile -e branch-misses`."},
    {"fetch-latency", is_fetch_latency, SHOW_PIPELINE | SHOW_FETCH,
     "Bound by waiting for instructions: the code misses the caches or jumps about.",
     "Make the hot code smaller and closer together, as profile-guided and link-time optimisation do."},
    {"fetch-bandwidth", is_fetch_bandwidth, SHOW_PIPELINE | SHOW_FETCH,
     "Bound by the rate at which instructions are fetched and decoded.",
     "Unroll and inline less, so that hot loops fit the cache of decoded instructions."},
    {"frontend", is_frontend, SHOW_PIPELINE | SHOW_FETCH,
     "Bound by the CPU's front end: instructions arrive too slowly.",
     "Make the hot code smaller and straighter, as profile-guided and link-time optimisation do."},
    {"smt-contention", is_sibling, SHOW_PIPELINE, "Bound by sharing its core with another hardware thread.",
     "Compare with one thread on each core."},
    {"retiring", is_retiring, SHOW_PIPELINE | SHOW_CORE | SHOW_FLOPS,
     "Bound by the number of instructions: the CPU seldom stalls.",
     "Do less work, with a better algorithm or wider vectors, or spread it over more cores."},

    {"computing", is_computing, SHOW_PIPELINE | SHOW_KERNEL,
     "Computing: it is busy in its own code or its libraries.",
     "Find the hot functions with `ergmeter profile`; on a CPU with counters, -m why says what slows them."},
    {"on-cpu", is_on_cpu, SHOW_PIPELINE, "Running, not waiting: it is busy in its own code or in the kernel.",
     "Tell the two apart with -m why, and find the hot functions with `ergmeter profile`."},
};

bool finding_make(struct finding *finding, const struct erg_values *values, enum finding_scope scope,
                  struct pool *pool)
{
    struct facts facts;
    if (!facts_gather(&facts, values))
        return false;
    /* That leaves the rules that rest on counters. */
    if (scope == FINDING_OF_CPUS)
        facts.cpu = facts.system = facts.queued = facts.busy = NAN;
    for (const struct rule *rule = rules; rule != rules + COUNT_OF(rules); rule++) {
        if (!rule->holds(&facts))
            continue;
        *finding = (struct finding){rule->bound, rule->verdict, facts_describe(&facts, rule->evidence, pool),
                                    rule->advice};
        return true;
    }
    return false;
}
