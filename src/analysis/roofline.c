#include "analysis/roofline.h"

#include <math.h>

const char *const level_names[LEVELS] = {"L1", "L2", "L3", "DRAM"};
const char *const precision_names[PRECISIONS] = {"double", "single"};

/* The roofs are of loads alone, so code that also stores, or that a cache helps a little, can pass one. */
static const double LEEWAY = 1.25;
/* Code this near the peak reuses its data, whichever slanted roof happens to pass by. */
static const double NEAR_PEAK = 0.75;
static const double FAR_BELOW = 0.25;

const char *bound_name(enum bound bound)
{
    static const char *const names[] = {NULL, "compute", "memory", "latency", "waiting"};
    return names[bound];
}

static double between(double fewer, double factor, double more)
{
    return fmin(fewer * factor, more);
}

struct roofs roofs_for_threads(const struct roofs *measured, size_t count, int threads)
{
    static const struct roofs none = {1, {NAN, NAN}, {NAN, NAN}, {NAN, NAN, NAN, NAN}};
    const struct roofs *fewer = &none;
    const struct roofs *more = &none;
    for (const struct roofs *roofs = measured; roofs < measured + count; roofs++) {
        if (roofs->threads == threads)
            return *roofs;
        if (roofs->threads < threads)
            fewer = roofs;
        else if (more == &none)
            more = roofs;
    }
    struct roofs roofs = {.threads = threads};
    double factor = (double)threads / fewer->threads;
    for (size_t i = 0; i < PRECISIONS; i++) {
        roofs.peak[i] = between(fewer->peak[i], factor, more->peak[i]);
        roofs.scalar_peak[i] = between(fewer->scalar_peak[i], factor, more->scalar_peak[i]);
    }
    for (size_t i = 0; i < LEVELS; i++)
        roofs.bandwidth[i] = between(fewer->bandwidth[i], factor, more->bandwidth[i]);
    return roofs;
}

double roofs_peak(const double peak[PRECISIONS], double single_share)
{
    return 1 / (single_share / peak[PRECISION_SINGLE] + (1 - single_share) / peak[PRECISION_DOUBLE]);
}

/* The slowest level that could have delivered the bytes; failing that, the fastest. */
static enum level level_above(const struct roofs *roofs, double byte_rate)
{
    enum level level = LEVEL_DRAM;
    while (level > LEVEL_L1 && !(byte_rate <= LEEWAY * roofs->bandwidth[level]))
        level--;
    return level;
}

static void judge(struct placement *placement, const struct workload *workload, bool far_below, bool complete)
{
    if (placement->share > LEEWAY) {
        placement->bound = BOUND_UNKNOWN;
        placement->note = "above every roof: check its work, --precision and --threads";
    } else if (workload->running < 0.5 && placement->share < 0.5) {
        placement->bound = BOUND_WAITING;
        placement->note = "off the CPU for most of its time";
    } else if (workload->partial) {
        placement->bound = BOUND_UNKNOWN;
    } else if (!complete) {
        placement->bound = BOUND_UNKNOWN;
        placement->note = isnan(workload->bytes) ? "its bytes are not known, so a memory roof may be lower"
                                                 : "a level that was not measured may be its roof";
    } else if (far_below) {
        placement->bound = BOUND_LATENCY;
        placement->note = "far below every roof: dependent loads or operations, branches, or other work";
    }
}

struct placement roofline_place(const struct roofs *roofs, const struct workload *workload)
{
    struct placement placement = {NAN, NAN, NAN, .share = NAN};
    if (!(workload->seconds > 0) || !(workload->flops > 0 || workload->bytes > 0))
        return placement;
    placement.intensity = workload->flops / workload->bytes;
    placement.flop_rate = workload->flops / workload->seconds;
    placement.byte_rate = workload->bytes / workload->seconds;

    /* Shares, unlike heights on the chart, also compare for work that has no FLOPs. */
    enum level level = level_above(roofs, placement.byte_rate);
    double of_memory = placement.byte_rate / roofs->bandwidth[level];
    double of_peak = placement.flop_rate / roofs_peak(roofs->peak, workload->single_share);
    bool near_peak = of_peak >= NEAR_PEAK;
    bool compute = (near_peak && !(of_memory > LEEWAY)) || of_peak >= of_memory || isnan(of_memory);
    placement.bound = compute ? BOUND_COMPUTE : BOUND_MEMORY;
    placement.roof = compute ? "peak" : level_names[level];
    placement.share = compute ? of_peak : of_memory;

    /* Scalar code at its own peak is bound by arithmetic, however far that is below the vectors'. */
    double of_scalar = placement.flop_rate / roofs_peak(roofs->scalar_peak, workload->single_share);
    bool far_below = !(of_memory >= FAR_BELOW) && !(compute && of_scalar >= FAR_BELOW);
    bool lowest_known = !isnan(roofs->bandwidth[LEVEL_DRAM]) && !isnan(workload->bytes);
    judge(&placement, workload, far_below, near_peak || lowest_known);
    bool skipped_caches = isnan(roofs->bandwidth[LEVEL_L2]) && level == LEVEL_L1;
    if (!placement.note && !compute && skipped_caches)
        placement.note = "L2 was not measured, and may be its roof";
    return placement;
}
