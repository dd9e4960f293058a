/* NVIDIA's GPU performance monitoring (GPM), on Hopper and later: how busy each kind of unit is. */
#include "core/catalog.h"
#include "os/clock.h"
#include "sources/gpu/nvml_boards.h"

#include <errno.h>
#include <math.h>

/* NVML wants two samples to be over 100 ms apart. */
static const double SHORTEST_INTERVAL = 0.101;
static const double METRICS_COST = 2e-3; /* of working them out from two samples, on an H200 */
static const double COUNTS_PER_SECOND = 1e9;

static const struct metric {
    unsigned id;
    const char *name, *about;
} metrics[] = {
    {1, "graphics", "time in which any program was active"},
    {2, "sm", "share of the multiprocessors that was busy"},
    {3, "sm-occupancy", "active warps, of the most possible"},
    {4, "integer", "time in integer operations"},
    {13, "fp16", "time in FP16 operations, outside the tensor cores"},
    {12, "fp32", "time in FP32 operations, outside the tensor cores"},
    {11, "fp64", "time in FP64 operations, outside the tensor cores"},
    {5, "tensor", "time in any tensor operations"},
    {6, "tensor-dfma", "time in double-precision tensor operations"},
    {7, "tensor-hmma", "time in half-precision tensor operations"},
    {9, "tensor-imma", "time in integer tensor operations"},
    {10, "dram-bandwidth", "memory bandwidth used, of the most possible"},
};

struct detail {
    nv_device device;
    size_t metric;
};

static void add_metrics(struct catalog *catalog, const struct nv_board *board)
{
    struct pool *pool = &catalog->set.pool;
    bool is_new;
    int number = catalog_gpu_number(catalog, board->address, &is_new);
    struct nv_gpm_support support = {.version = NV_GPM_SUPPORT_VERSION};
    bool supported = NVML(gpm_support, board->device, &support) == 0 && support.supported;
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        struct channel channel = {
            .name = pool_printf(pool, "gpu.%d.gpm.%s", number, metrics[i].name),
            .unit = "fraction",
            .about = metrics[i].about,
            .kind = CHANNEL_RATE,
            .scope = SCOPE_GPU,
            .flags = CHANNEL_DETAIL, /* so that gpu.* does not take the counters from a profiler */
            .scale = 1 / COUNTS_PER_SECOND,
            .update_period = SHORTEST_INTERVAL,
            .detail = pool_copy(pool, &(struct detail){board->device, i}, sizeof(struct detail)),
        };
        if (!supported)
            channel_disable(&channel, "this GPU or its driver has no GPM, which came with Hopper", NULL);
        if (channel.detail)
            catalog_add(catalog, &channel);
    }
}

static void discover(struct catalog *catalog)
{
    struct nv_boards boards;
    nv_list_boards(&boards, &catalog->set.pool);
    for (size_t i = 0; i < boards.count; i++)
        if (boards.items[i].visible && !boards.items[i].error)
            add_metrics(catalog, &boards.items[i]);
    if (!catalog_has(catalog, "gpu.*.gpm.*"))
        catalog_add_missing(catalog, "gpu.*.gpm.*", "fraction", "GPM needs an NVIDIA GPU, Hopper or later",
                            NULL);
}

/* NVML gives means between two samples. Their integrals over time serve as counters. */
struct monitor {
    nv_device device;
    nv_sample earlier, later;
    double sampled_at; /* 0 if `earlier` is not valid */
    struct integral {
        double seconds; /* up to `sampled_at` */
        double mean;    /* in the last interval */
        struct reading given;
    } integrals[COUNT_OF(metrics)];
};

struct reader {
    struct nv_gpm_query query;
    struct monitor *monitors;
    size_t monitor_count, count;
    const struct reading *readings[];
};

static void take_sample(struct monitor *monitor, struct nv_gpm_query *query, double now)
{
    *query = (struct nv_gpm_query){.version = NV_GPM_METRICS_GET_VERSION,
                                   .count = COUNT_OF(metrics),
                                   .earlier = monitor->earlier,
                                   .later = monitor->later};
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        query->metrics[i].id = metrics[i].id;
    bool sampled = NVML(gpm_sample, monitor->device, monitor->later) == 0;
    bool is_first = !monitor->sampled_at;
    bool computed = sampled && !is_first && NVML(gpm_metrics, query) == 0;
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        struct integral *integral = &monitor->integrals[i];
        bool valid = computed && query->metrics[i].result == 0 && isfinite(query->metrics[i].value);
        integral->mean = valid ? fmax(0, query->metrics[i].value / 100) : 0;
        integral->seconds += integral->mean * (now - monitor->sampled_at);
        integral->given.error = valid || (sampled && is_first) ? 0 : EIO;
    }
    monitor->later = query->earlier;
    monitor->earlier = query->later;
    monitor->sampled_at = sampled ? now : 0;
}

/* Until the next sample may be taken, the last mean goes on. */
static void advance(struct monitor *monitor, struct nv_gpm_query *query)
{
    double now = clock_seconds();
    if (now - monitor->sampled_at >= SHORTEST_INTERVAL)
        take_sample(monitor, query, now);
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        struct integral *integral = &monitor->integrals[i];
        double seconds = integral->seconds + integral->mean * (now - monitor->sampled_at);
        integral->given.count = (uint64_t)fmax((double)integral->given.count, seconds * COUNTS_PER_SECOND);
    }
}

static struct monitor *monitor_of(struct reader *reader, nv_device device)
{
    for (size_t i = 0; i < reader->monitor_count; i++)
        if (reader->monitors[i].device == device)
            return &reader->monitors[i];
    struct monitor *monitor = &reader->monitors[reader->monitor_count++];
    monitor->device = device;
    if (NVML(gpm_alloc, &monitor->earlier) == 0 && NVML(gpm_alloc, &monitor->later) == 0)
        take_sample(monitor, &reader->query, clock_seconds());
    return monitor;
}

static void *open_metrics(struct channel *const *channels, size_t count, const struct target *target,
                          struct pool *pool)
{
    (void)target;
    struct reader *reader = pool_alloc(pool, sizeof(*reader) + count * sizeof(struct reading *));
    if (!reader || !(reader->monitors = pool_alloc(pool, count * sizeof(struct monitor))))
        return NULL;
    for (; reader->count < count; reader->count++) {
        const struct detail *detail = channels[reader->count]->detail;
        /* Discovery may not take a sample, so its cost is learnt here. */
        double start = clock_thread_seconds();
        size_t known = reader->monitor_count;
        const struct monitor *monitor = monitor_of(reader, detail->device);
        channels[reader->count]->read_cost =
            reader->monitor_count > known ? clock_thread_seconds() - start + METRICS_COST : 0;
        reader->readings[reader->count] = &monitor->integrals[detail->metric].given;
        if (!monitor->sampled_at)
            channel_disable(channels[reader->count], "the driver refused a GPM sample",
                            "stop any profiler that holds the GPU's counters");
    }
    return reader;
}

static bool read_metrics(void *opened, uint64_t ticks, struct reading *readings)
{
    (void)ticks;
    struct reader *reader = opened;
    for (size_t i = 0; i < reader->monitor_count; i++)
        if (reader->monitors[i].later)
            advance(&reader->monitors[i], &reader->query);
    bool all = true;
    for (size_t i = 0; i < reader->count; i++) {
        readings[i] = *reader->readings[i];
        all &= !readings[i].error;
    }
    return all;
}

static void close_metrics(void *opened)
{
    const struct reader *reader = opened;
    for (size_t i = 0; i < reader->monitor_count; i++) {
        if (reader->monitors[i].earlier)
            (void)NVML(gpm_free, reader->monitors[i].earlier);
        if (reader->monitors[i].later)
            (void)NVML(gpm_free, reader->monitors[i].later);
    }
}

const struct source source_nvml_gpm = {
    .name = "nvml-gpm",
    /* It adds no GPU that source_nvml has not numbered, so it can stay out of the search for `energy`. */
    .prefixes = (const char *const[]){"gpu.", NULL},
    .discover = discover,
    .open = open_metrics,
    .read = read_metrics,
    .close = close_metrics,
};
