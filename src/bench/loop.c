#include "bench/loop.h"

#include "os/clock.h"

#include <math.h>

enum { ENOUGH_CLEAN = 10, PLANNED_SAMPLES = 2000, MOST_SAMPLES = 2 * PLANNED_SAMPLES, LONG_CHAINS = 8 };

/* Short enough for most samples to fall between two interrupts. */
static const double SAMPLE_SECONDS = 50e-6;
static const double CLOCK_READS_IN_A_SAMPLE = 200;
/* A loop that the compiler has removed never gets any longer. */
static const double MOST_ITERATIONS = 1 << 30;
static const double WARM_UP_SHARE = 0.15;
/* How many times its share of the time a round may wait for undisturbed samples. */
static const double PATIENCE = 10;
static const double SLOW_SECONDS = 0.05;

size_t erg_bench_size(const erg_bench *bench)
{
    return bench ? bench->size : 0;
}

void erg_bench_fail(erg_bench *bench, const char *message)
{
    if (bench && !bench->error)
        bench->error = pool_string(&bench->pool, message && *message ? message : "it failed");
}

void erg_bench_work(erg_bench *bench, double operations, double bytes_read, double bytes_written)
{
    const double work[WORK_KINDS] = {operations, bytes_read, bytes_written};
    for (size_t i = 0; bench && i < WORK_KINDS; i++) {
        if (!isfinite(work[i]) || work[i] < 0)
            erg_bench_fail(bench, "erg_bench_work takes finite amounts that are not negative");
        bench->work[i] = work[i];
    }
}

bool bench_is_slow(const struct erg_bench *bench)
{
    return bench->pace >= SLOW_SECONDS;
}

static double round_seconds(const struct erg_bench *bench)
{
    return bench->time / bench->rounds;
}

/* Lengthens the samples if this one was too short to count. */
static bool was_long_enough(struct erg_bench *bench, const struct batch *batch)
{
    double wanted = fmax(fmax(SAMPLE_SECONDS, bench->time / PLANNED_SAMPLES),
                         CLOCK_READS_IN_A_SAMPLE * bench->probe->idle_seconds);
    double iterations = (double)batch->iterations;
    if (bench->cold || batch->seconds >= wanted / 2 || iterations >= MOST_ITERATIONS)
        return true;
    double growth = batch->seconds > wanted / 10 ? wanted / batch->seconds : 10;
    bench->iterations = (uint64_t)fmin(MOST_ITERATIONS, ceil(iterations * growth));
    return false;
}

static void keep(struct erg_bench *bench, const struct batch *batch)
{
    struct batch *grown = pool_grow(&bench->pool, bench->batches, bench->batch_count, sizeof(*grown));
    if (!grown)
        return;
    bench->batches = grown;
    grown[bench->batch_count++] = *batch;
    bench->long_count += batch->is_long;
    bench->round_samples += batch->is_sample;
    bench->round_clean += batch->is_sample && !batch->interrupted;
}

static void end_batch(struct erg_bench *bench, uint64_t end_ns)
{
    struct batch *batch = &bench->current;
    probe_end(bench->probe, end_ns, batch, &bench->pool);
    int chains = bench->probe->counts_cycles ? 0 : batch->seconds > 1e-3 ? LONG_CHAINS : 1;
    for (int i = 0; i < chains; i++)
        core_clock_sample(&batch->clock);
    if (batch->iterations == bench->iterations) {
        batch->is_sample &= was_long_enough(bench, batch);
        if (!batch->interrupted || bench->pace == 0 || batch->seconds >= SLOW_SECONDS)
            bench->pace = batch->seconds / (double)batch->iterations;
    }
    /* The pace that it was planned by came from a stalled or unusually slow iteration. */
    if (batch->is_long && batch->seconds < 0.75 * bench->probe->long_seconds &&
        (double)batch->iterations < MOST_ITERATIONS) {
        batch->is_long = false;
        bench->pace = batch->seconds / (double)batch->iterations;
    }
    if (batch->is_sample || batch->is_long)
        keep(bench, batch);
}

static size_t share_of(size_t whole, unsigned rounds)
{
    return (whole + rounds - 1) / rounds;
}

static bool has_enough_samples(const struct erg_bench *bench, double elapsed)
{
    if (bench->round_samples < share_of(FEWEST_SAMPLES, bench->rounds))
        return false;
    bool is_clean = bench->round_clean >= share_of(ENOUGH_CLEAN, bench->rounds);
    return elapsed >= round_seconds(bench) * (is_clean ? 1 : PATIENCE) ||
           bench->round_samples >= share_of(MOST_SAMPLES, bench->rounds);
}

/* Variants spread theirs over the first rounds, so that these take turns too. */
static bool needs_long_batch(const struct erg_bench *bench)
{
    size_t wanted = bench->rounds == 1 || bench->round >= FEWEST_SAMPLES ? FEWEST_SAMPLES : bench->round + 1;
    return bench->probe->long_seconds > 0 && !bench->cold && bench->long_count < wanted;
}

/* No iterations if the round is over. */
static struct batch plan_batch(const struct erg_bench *bench, bool is_first)
{
    double elapsed = clock_seconds() - bench->round_start;
    double long_seconds = bench->probe->long_seconds;
    struct batch batch = {.round = bench->round};
    if (!has_enough_samples(bench, elapsed)) {
        batch.iterations = bench->iterations;
        batch.is_sample = (!is_first && elapsed >= WARM_UP_SHARE * round_seconds(bench)) ||
                          (bench->round > 0 && bench_is_slow(bench));
        batch.is_long = batch.is_sample && long_seconds > 0 && bench->pace >= long_seconds;
    } else if (needs_long_batch(bench)) {
        double seconds = fmax(long_seconds, bench->time / FEWEST_SAMPLES);
        batch.iterations = (uint64_t)fmin(MOST_ITERATIONS, ceil(seconds / bench->pace));
        batch.is_long = true;
    }
    return batch;
}

static uint64_t give_up(struct erg_bench *bench)
{
    erg_bench_fail(bench, erg_error());
    bench->state = LOOP_OVER;
    return 0;
}

/*
 * After an eviction, an empty batch first fetches the code between the two readings of the clock, whose
 * misses would take a microsecond. It must take the same path as the real one, so this is not inlined.
 */
static __attribute__((noinline)) uint64_t begin_batch(struct erg_bench *bench)
{
    static const struct batch rehearsal = {.iterations = UINT64_MAX};
    bool rehearses = bench->state == LOOP_EVICTED;
    const struct batch *batch = rehearses ? &rehearsal : &bench->current;
    bench->state = rehearses ? LOOP_REHEARSING : LOOP_RUNNING;
    return probe_begin(bench->probe, batch) < 0 ? give_up(bench) : batch->iterations;
}

uint64_t erg_bench_next(erg_bench *bench)
{
    uint64_t end_ns = fenced_ns();
    if (!bench)
        return 0;
    if (bench->state == LOOP_REHEARSING)
        return begin_batch(bench);
    bool is_first = bench->state == LOOP_AHEAD;
    if (bench->state == LOOP_OVER)
        erg_bench_fail(bench, "it has a second ERG_LOOP; make that another benchmark");
    else if (is_first)
        bench->round_start = clock_seconds();
    else
        end_batch(bench, end_ns);
    if (bench->pool.failed && !bench->error)
        bench->error = "out of memory";

    bench->state = LOOP_OVER;
    bench->current = plan_batch(bench, is_first);
    if (bench->error || !bench->current.iterations)
        return 0;
    if (bench->cold && erg_evict_caches(0) < 0)
        return give_up(bench);
    bench->state = bench->cold ? LOOP_EVICTED : LOOP_RUNNING;
    return begin_batch(bench);
}

void bench_run_round(struct erg_bench *bench)
{
    bench->state = LOOP_AHEAD;
    bench->round_samples = bench->round_clean = 0;
    bench->iterations = bench->iterations ? bench->iterations : 1;
    bench->benchmark->body(bench, bench->benchmark->argument);
    if (bench->state == LOOP_AHEAD)
        erg_bench_fail(bench, "it has no ERG_LOOP, or returned before it");
    if (bench->state == LOOP_RUNNING) {
        probe_end(bench->probe, fenced_ns(), &bench->current, &bench->pool);
        erg_bench_fail(bench, "it left its ERG_LOOP early, as by break or return");
    }
}
