/* AMD GPUs, by ROCm SMI or AMD SMI. What they lack is left to the sources that read sysfs. */
#include "base/text.h"
#include "os/clock.h"
#include "sources/gpu/amd_boards.h"
#include "sources/gpu/amd_library.h"

#include <pthread.h>

/* The firmware steps the counter each millisecond, but the kernel may keep an old copy for a while. */
static const double STEP_PATIENCE = 0.12;

static const struct amd_library *library;
static uint64_t ids[AMD_MOST_DEVICES];
static size_t id_count;

static void start(void)
{
    library = &rocm_smi;
    id_count = library->start(ids);
    if (id_count == 0) {
        library = &amd_smi;
        id_count = library->start(ids);
    }
}

/* A device is its place in `ids`. NULL if the library does not have it. */
static uint64_t *find_device(const struct amd_board *board)
{
    for (size_t i = 0; i < id_count; i++) {
        char slot[32];
        snprintf(slot, sizeof(slot), "%04x:%02x:%02x.", (unsigned)(ids[i] >> 32),
                 (unsigned)(ids[i] >> 8 & 0xFF), (unsigned)(ids[i] >> 3 & 0x1F));
        if (starts_with(board->address, slot))
            return &ids[i];
    }
    return NULL;
}

static size_t index_of(const void *device)
{
    return (size_t)((const uint64_t *)device - ids);
}

static int read_quantity(void *device, enum gpu_quantity quantity, struct reading *reading)
{
    return library->read(index_of(device), quantity, reading);
}

static const struct gpu_driver driver = {
    .read = read_quantity,
    .permission_fix = "sudo usermod -aG render,video $USER",
    .energy_period = 1e-3,
    .level_period = 0.1,
    /* A quick read came from the kernel's copy. This also keeps the library away from region edges. */
    .least_cost = 200e-6,
};

static void examine_counter(struct gpu *gpu)
{
    struct reading first;
    if (read_quantity(gpu->power_device, GPU_ENERGY, &first) != 0)
        return;
    struct reading now = first;
    for (double until = clock_seconds() + STEP_PATIENCE;
         now.count == first.count && clock_seconds() < until;) {
        clock_sleep(driver.energy_period);
        if (read_quantity(gpu->power_device, GPU_ENERGY, &now) != 0)
            now = first;
    }
    gpu->joules_per_count = library->joules_per_count(index_of(gpu->power_device));
    if (now.count == first.count || gpu->joules_per_count <= 0)
        gpu->counter_fault = "from the power sensor, as the energy counter stands still";
    /* Some have 32 bits. One with 64 just passes this point. */
    gpu->wrap = now.count <= UINT32_MAX ? UINT64_C(1) << 32 : 0;
}

/* An MI250's first die reports the power of both, and the second reports none. */
static bool is_second_die(const struct amd_boards *boards, size_t index)
{
    if (index == 0 || index >= boards->count || !boards->items[index].has_two_dies)
        return false;
    void *device = find_device(&boards->items[index]);
    struct reading energy;
    struct reading power;
    return device && boards->items[index - 1].has_two_dies && find_device(&boards->items[index - 1]) &&
           (read_quantity(device, GPU_ENERGY, &energy) != 0 || energy.count == 0) &&
           (read_quantity(device, GPU_POWER, &power) != 0 || power.level == 0);
}

static void add_board(struct catalog *catalog, const struct amd_boards *boards, size_t index, int number)
{
    struct pool *pool = &catalog->set.pool;
    const struct amd_board *board = &boards->items[index];
    struct gpu gpu = {.driver = &driver,
                      .device = find_device(board),
                      .number = number,
                      .includes_cpu = board->includes_cpu};
    if (board->hidden_by) {
        gpu_withhold(catalog, &gpu, pool_printf(pool, "%s hides this GPU", board->hidden_by),
                     pool_printf(pool, "unset %s", board->hidden_by));
        return;
    }
    if (!gpu.device)
        return;
    gpu.power_device = gpu.device;
    const struct amd_board *other_die = NULL;
    if (is_second_die(boards, index)) {
        other_die = board - 1;
        gpu.power_device = find_device(other_die);
        if (!other_die->hidden_by)
            gpu_withhold_power(catalog, &gpu,
                               pool_printf(pool, "GPU %d reports both dies of this card", number - 1), NULL);
    } else if (is_second_die(boards, index + 1)) {
        other_die = board + 1;
    }
    if (other_die)
        gpu.caveat = "of both dies of the card";
    else if (board->partitions > 1)
        gpu.caveat = "of the whole board, which its partitions share";
    else if (board->includes_cpu)
        gpu.caveat = "of the whole chip, with its CPU";
    gpu.status = board->partitions > 1 || (other_die && other_die->hidden_by) ? ERG_ATTRIBUTED : ERG_MEASURED;
    examine_counter(&gpu);
    gpu_add(catalog, &gpu);
}

static void discover(struct catalog *catalog)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct amd_boards boards = amd_list_boards(&catalog->set.pool, catalog->gpu_count == 0);
    if (boards.count)
        pthread_once(&once, start);
    for (size_t i = 0; i < boards.count; i++) {
        bool is_new;
        add_board(catalog, &boards, i, catalog_gpu_number(catalog, boards.items[i].address, &is_new));
    }
    gpu_add_missing(catalog, catalog->gpu_count ? "no GPU here reports it" : "no GPU was found", NULL, false);
}

const struct source source_amd_gpu = {
    .name = "amd-smi",
    .prefixes = (const char *const[]){GPU_PREFIXES, NULL},
    .discover = discover,
    .open = gpu_open,
    .read = gpu_read,
    .close = gpu_close,
};
