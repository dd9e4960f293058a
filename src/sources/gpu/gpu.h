/* The channels of a GPU and their reader, whichever maker's library gives the numbers. */
#pragma once

#include "core/catalog.h"

enum gpu_quantity {
    GPU_ENERGY, /* a count; the others are levels in their channel's unit */
    GPU_POWER,
    GPU_POWER_LIMIT,
    GPU_TEMPERATURE,
    GPU_FREQUENCY,
    GPU_MEMORY_FREQUENCY,
    GPU_UTILIZATION,
    GPU_MEMORY_UTILIZATION,
    GPU_MEMORY_USED,
    GPU_THROTTLE,     /* a count whose bits are the reasons */
    GPU_MODULE_POWER, /* of the GPU and the CPU beside it */
    GPU_QUANTITIES
};

/* `unit` is what 1 stands for in a level. */
static inline struct reading gpu_reading(enum gpu_quantity quantity, uint64_t raw, double unit)
{
    return quantity == GPU_ENERGY || quantity == GPU_THROTTLE ? (struct reading){.count = raw}
                                                              : (struct reading){.level = (double)raw * unit};
}

/* A maker's library. */
struct gpu_driver {
    /* Returns 0 or an errno: ENOTSUP, EACCES, ENODEV for a GPU that is lost, or EIO. */
    int (*read)(void *device, enum gpu_quantity quantity, struct reading *reading);
    const char *permission_fix;
    double energy_period, level_period; /* seconds between the sensors' updates */
    double least_cost;                  /* seconds that a read counts as, however quick it seems */
};

struct gpu {
    const struct gpu_driver *driver;
    void *device;       /* the library's handle */
    void *power_device; /* the one that reports its energy and power */
    int number;
    double joules_per_count;
    uint64_t wrap;
    bool includes_cpu; /* an APU, which stays out of `energy` as RAPL covers it */
    bool is_module;    /* its energy counter also covers CPU package `module` */
    int module;
    const char *counter_fault; /* why its energy counter must not be used, or NULL */
    const char *caveat;        /* goes with its energy and power */
    enum erg_status status;    /* of its energy and power */
};

static inline int gpu_ask(const struct gpu *gpu, enum gpu_quantity quantity, struct reading *reading)
{
    bool is_power = quantity == GPU_ENERGY || quantity == GPU_POWER;
    return gpu->driver->read(is_power ? gpu->power_device : gpu->device, quantity, reading);
}

/* Adds every channel but the throttle reasons. Those that cannot be read now are unavailable. */
void gpu_add(struct catalog *catalog, const struct gpu *gpu);

struct gpu_throttle {
    const char *name, *about;
    uint64_t bits;
};
void gpu_add_throttles(struct catalog *catalog, const struct gpu *gpu, const struct gpu_throttle *throttles,
                       size_t count);

/* Makes a GPU's channels unavailable, and keeps later sources from providing them. */
void gpu_withhold(struct catalog *catalog, const struct gpu *gpu, const char *reason, const char *fix);
/* The same for only its energy and power. */
void gpu_withhold_power(struct catalog *catalog, const struct gpu *gpu, const char *reason, const char *fix);

/* Says why there are no GPUs. One that `is_present` but out of reach also explains a missing `energy`. */
void gpu_add_missing(struct catalog *catalog, const char *reason, const char *fix, bool is_present);

/* What the channels' `detail` points to. */
struct gpu_sensor {
    struct gpu gpu;
    enum gpu_quantity quantity;
    uint64_t bits;
};

/* The operations of a source whose channels came from gpu_add. */
void *gpu_open(struct channel *const *channels, size_t count, const struct target *target, struct pool *pool);
bool gpu_read(void *opened, uint64_t ticks, struct reading *readings);
void gpu_close(void *opened);
/* Withholds a GPU that should count but cannot be read, so that `energy` says that it leaves it out. */
void gpu_add_unreachable(struct catalog *catalog, const struct gpu *gpu, const char *reason, const char *fix);
