#include "roofline/points.h"

#include "base/cpu_list.h"

#include <math.h>

struct context {
    const struct summary *summary;
    struct point_options options;
    double cpus;
    struct pool *pool;
};

/* NaN where it is unavailable. */
static double number_of(const struct erg_values *values, const char *name)
{
    const struct value *value = values_find(values, name);
    return value_is_available(value) ? value->public.value : NAN;
}

void point_lower_status(struct point *point, enum erg_status status, const char *reason)
{
    if (status > point->status) {
        point->status = status;
        point->reason = reason;
    }
}

/* A value that the point rests on passes its status on. */
static double take(struct point *point, const struct erg_values *values, const char *name, struct pool *pool)
{
    const struct value *value = values_find(values, name);
    if (value_is_available(value))
        point_lower_status(point, value->public.status, pool_string(pool, value->public.reason));
    return number_of(values, name);
}

/* Counters go first if they give both numbers. The two are never mixed: they may cover different threads. */
static bool find_work(struct point *point, const struct erg_values *values, const double declared[WORK_KINDS],
                      const struct context *context)
{
    struct workload *workload = &point->workload;
    double bytes = declared[WORK_READ] + declared[WORK_WRITTEN];
    bool is_declared = declared[WORK_OPERATIONS] > 0 || bytes > 0;
    bool counted = !isnan(number_of(values, "fp-operations")) &&
                   (!isnan(number_of(values, "load-store-bytes")) || !is_declared);
    point->source = counted ? "counters" : is_declared ? "declared" : NULL;
    workload->flops = counted       ? take(point, values, "fp-operations", context->pool)
                      : is_declared ? declared[WORK_OPERATIONS]
                                    : NAN;
    workload->bytes = counted     ? take(point, values, "load-store-bytes", context->pool)
                      : bytes > 0 ? bytes
                                  : NAN;
    double single = number_of(values, "fp-operations.single") / number_of(values, "fp-operations");
    if (!isnan(context->options.single_share))
        workload->single_share = context->options.single_share;
    else
        workload->single_share = single > 0 ? fmin(single, 1) : 0;
    if (!point->source)
        point_lower_status(point, ERG_UNAVAILABLE,
                           "its FLOPs were not counted, and it declares no work with erg_work");
    return counted;
}

static double all_work(const struct region *region)
{
    return region->stats.work[WORK_OPERATIONS] + region->stats.work[WORK_READ] +
           region->stats.work[WORK_WRITTEN];
}

/* The time of those regions, from this one inwards, that declare work of their own. */
static double time_with_work(const struct region *region)
{
    double time = 0;
    double work = 0;
    for (const struct region *child = region->first_child; child; child = child->next) {
        time += time_with_work(child);
        work += all_work(child);
    }
    return region->depth && all_work(region) > work * (1 + 1e-9) ? region->stats.time : time;
}

static void check_declared(struct point *point, const struct region *region, double time)
{
    point->workload.partial = time_with_work(region) < 0.9 * time;
    if (point->workload.partial)
        point_lower_status(point, ERG_ESTIMATED,
                           "a part of its time is outside the regions that declare work");
}

static int whole_threads(double threads, const struct context *context)
{
    return context->options.threads ? context->options.threads
                                    : (int)fmax(1, fmin(round(threads), context->cpus));
}

static void describe_command(struct point *point, const struct context *context)
{
    const struct summary *summary = context->summary;
    struct workload *workload = &point->workload;
    bool counted = find_work(point, &summary->values, summary->root.stats.work, context);
    workload->seconds = take(point, &summary->values, "wall-time", context->pool);
    if (!counted)
        check_declared(point, &summary->root, workload->seconds);
    double busy_cpus = number_of(&summary->values, "cpu-time") / workload->seconds;
    workload->threads = whole_threads(busy_cpus > 0 ? busy_cpus : 1, context);
    workload->running = busy_cpus / workload->threads;
}

/* For each second in a region, the seconds that threads without regions ran, such as OpenMP's or BLAS's. */
static double helpers_per_thread(const struct summary *summary)
{
    double in_regions = summary->root.child_time;
    double spare =
        number_of(&summary->values, "cpu-time") - fmax(number_of(&summary->values, "wall-time"), in_regions);
    return spare > 0 && in_regions > 0 ? spare / in_regions : 0;
}

/* A record has the sum of a region's time over its threads, but not when each of them ran. */
static double threads_at_once(struct point *point, const struct region *region, const struct context *context)
{
    const struct summary *summary = context->summary;
    double threads = fmax(1, (double)region->threads);
    if (context->options.threads || threads == 1)
        return fmin(threads, fmax(1, context->options.threads));
    double wall = number_of(&summary->values, "wall-time");
    double least = region->stats.time / wall;
    double most = threads;
    if (summary->run_count > 1 && wall > 0) {
        double runs_at_once = values_find(&summary->values, "wall-time")->tally.span / wall;
        most = fmax(1, round(threads * runs_at_once / (double)summary->run_count));
    }
    if (fmax(summary->root.child_time, number_of(&summary->values, "cpu-time")) <= 1.02 * wall)
        most = 1;
    double guess = fmax(fmin(most, context->cpus), fmin(ceil(least - 0.02), threads));
    if (!(least > threads - 1))
        point_lower_status(point, ERG_ESTIMATED,
                           "how many of its threads ran at once is inferred: --threads sets it");
    return guess;
}

static void describe_region(struct point *point, const struct region *region, const struct context *context)
{
    struct pool scratch = {0};
    struct erg_values values = region_values(context->summary, region, &scratch);
    struct workload *workload = &point->workload;
    bool counted = find_work(point, &values, region->stats.work, context);
    double time = take(point, &values, "wall-time", context->pool);
    if (!counted)
        check_declared(point, region, time);
    double own = threads_at_once(point, region, context);
    /* A region's counters see only the threads that opened it; declared work includes what it hands to
     * others. */
    workload->threads = counted ? (int)fmin(own, context->cpus)
                                : whole_threads(own * (1 + helpers_per_thread(context->summary)), context);
    if (workload->threads > own && !context->options.threads)
        point_lower_status(point, ERG_ESTIMATED,
                           "its threads are inferred from the command's CPU time: --threads sets them");
    workload->seconds = time / own;
    workload->running = workload->threads > own
                            ? NAN
                            : number_of(&values, "cpu-time") / workload->seconds / workload->threads;

    const char **path = pool_alloc(context->pool, region->depth * sizeof(*path));
    for (const struct region *outer = region; path && outer->depth; outer = outer->parent)
        path[outer->depth - 1] = pool_string(context->pool, outer->name);
    point->path = (struct names){path, path ? region->depth : 0};
    context->pool->failed |= scratch.failed;
    pool_free(&scratch);
}

void points_add(struct points *points, const struct summary *summary, const char *record, int cpus,
                struct point_options options, struct pool *pool)
{
    struct context context = {summary, options, cpus ? cpus : MAX_CPUS, pool};
    for (const struct region *region = &summary->root; region; region = region_next(region)) {
        struct point *items = pool_grow(pool, points->items, points->count, sizeof(*items));
        if (!items)
            return;
        points->items = items;
        struct point *point = &items[points->count++];
        *point =
            (struct point){.record = record, .workload.footprint = number_of(&summary->values, "max-rss")};
        if (region->depth)
            describe_region(point, region, &context);
        else
            describe_command(point, &context);
    }
}
