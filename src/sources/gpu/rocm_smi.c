#include "os/library.h"
#include "sources/gpu/amd_library.h"
#include "sources/gpu/rocm_smi_api.h"

#include <errno.h>

static struct rs_functions functions;
#define RSMI(function, ...) \
    (functions.function ? functions.function(__VA_ARGS__) : (unsigned)RS_STATUS_NOT_SUPPORTED)

static size_t start(uint64_t ids[AMD_MOST_DEVICES])
{
#define SYMBOL(member, symbol, optional, ...) {#symbol, offsetof(struct rs_functions, member), optional},
    static const struct library_symbol symbols[] = {RS_FUNCTIONS(SYMBOL) RS_FUNCTIONS_SINCE_6(SYMBOL)};
    static const char *const files[] = {"librocm_smi64.so.1", "librocm_smi64.so.7", "librocm_smi64.so.6",
                                        "librocm_smi64.so.5", "/opt/rocm/lib/librocm_smi64.so"};
    bool loaded = false;
    for (size_t i = 0; !loaded && i < COUNT_OF(files); i++)
        loaded = library_load(files[i], symbols, COUNT_OF(symbols), &functions) == 0;
    uint32_t count = 0;
    if (!loaded || RSMI(init, 0) != 0 || RSMI(count, &count) != 0)
        return 0;
    count = count < AMD_MOST_DEVICES ? count : AMD_MOST_DEVICES;
    for (uint32_t i = 0; i < count; i++)
        if (RSMI(pci, i, &ids[i]) != 0)
            ids[i] = UINT64_MAX;
    return count;
}

static unsigned read_energy(uint32_t index, uint64_t *count, float *microjoules)
{
    uint64_t timestamp;
    return RSMI(energy, index, count, microjoules, &timestamp);
}

static double joules_per_count(size_t index)
{
    uint64_t count;
    float microjoules = 0;
    return read_energy((uint32_t)index, &count, &microjoules) == 0 ? microjoules * 1e-6 : 0;
}

static unsigned read_clock(uint32_t index, unsigned clock, uint64_t *hertz)
{
    union rs_frequencies list = {.since_6 = {0}};
    unsigned result = RSMI(clock, index, clock, &list);
    bool since_6 = functions.power != NULL;
    uint32_t current = since_6 ? list.since_6.current : list.before_6.current;
    if (result || current >= (since_6 ? COUNT_OF(list.since_6.hertz) : COUNT_OF(list.before_6.hertz)))
        return result ? result : RS_STATUS_NOT_SUPPORTED;
    *hertz = since_6 ? list.since_6.hertz[current] : list.before_6.hertz[current];
    return 0;
}

/* MI300 has no sensor at the edge. */
static unsigned read_temperature(uint32_t index, int64_t *millidegrees)
{
    unsigned result = RSMI(temperature, index, RS_TEMP_TYPE_EDGE, RS_TEMP_CURRENT, millidegrees);
    return result == RS_STATUS_NOT_SUPPORTED
               ? RSMI(temperature, index, RS_TEMP_TYPE_JUNCTION, RS_TEMP_CURRENT, millidegrees)
               : result;
}

static int read_quantity(size_t device, enum gpu_quantity quantity, struct reading *reading)
{
    uint32_t index = (uint32_t)device;
    unsigned result = RS_STATUS_NOT_SUPPORTED;
    uint64_t raw = 0;
    if (quantity == GPU_ENERGY) {
        float resolution;
        result = read_energy(index, &reading->count, &resolution);
    } else if (quantity == GPU_POWER) {
        unsigned type;
        result = functions.power ? RSMI(power, index, &raw, &type) : RSMI(mean_power, index, 0, &raw);
        reading->level = (double)raw * 1e-6;
    } else if (quantity == GPU_POWER_LIMIT) {
        result = RSMI(power_limit, index, 0, &raw);
        reading->level = (double)raw * 1e-6;
    } else if (quantity == GPU_TEMPERATURE) {
        int64_t millidegrees = 0;
        result = read_temperature(index, &millidegrees);
        reading->level = (double)millidegrees * 1e-3;
    } else if (quantity == GPU_FREQUENCY || quantity == GPU_MEMORY_FREQUENCY) {
        result = read_clock(index, quantity == GPU_FREQUENCY ? RS_CLK_TYPE_SYS : RS_CLK_TYPE_MEM, &raw);
        reading->level = (double)raw;
    } else if (quantity == GPU_UTILIZATION || quantity == GPU_MEMORY_UTILIZATION) {
        uint32_t percent = 0;
        result =
            quantity == GPU_UTILIZATION ? RSMI(busy, index, &percent) : RSMI(memory_busy, index, &percent);
        reading->level = percent * 1e-2;
    } else if (quantity == GPU_MEMORY_USED) {
        result = RSMI(memory_used, index, RS_MEM_TYPE_VRAM, &raw);
        reading->level = (double)raw;
    }
    if (result == RS_STATUS_NOT_SUPPORTED || result == RS_STATUS_PERMISSION)
        return result == RS_STATUS_PERMISSION ? EACCES : ENOTSUP;
    return result ? EIO : 0;
}

const struct amd_library rocm_smi = {start, read_quantity, joules_per_count};
