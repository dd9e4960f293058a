/* A stand-in for librocm_smi64.so.1, built with AMD's header, which also checks our declarations. */
#include "stand_in.h"

#include <rocm_smi/rocm_smi.h>

#define RS_TYPE(ours, theirs) theirs
#include "sources/gpu/rocm_smi_api.h"

#define SAME_CONSTANT(name, value) _Static_assert(RSMI_##name == (value), #name " is wrong");
RS_CONSTANTS(SAME_CONSTANT)
RS_FUNCTIONS(SAME_FUNCTION)
#define SINCE_6 (RSMI_MAX_NUM_FREQUENCIES > 32)
#if SINCE_6
RS_FUNCTIONS_SINCE_6(SAME_FUNCTION)
SAME_SIZE(struct rs_frequencies_6, rsmi_frequencies_t)
#else
SAME_SIZE(struct rs_frequencies_5, rsmi_frequencies_t)
#endif

/* A setting such as energy=2 makes that call fail with that code. */
static rsmi_status_t status(uint32_t gpu, const char *call)
{
    return is_lost(gpu) ? RSMI_STATUS_FILE_ERROR : (rsmi_status_t)number(gpu, call, 0);
}

rsmi_status_t rsmi_init(uint64_t init_flags)
{
    log_call("init");
    age();
    return init_flags ? RSMI_STATUS_INVALID_ARGS : status(0, "init");
}

rsmi_status_t rsmi_num_monitor_devices(uint32_t *num_devices)
{
    *num_devices = gpu_count();
    return RSMI_STATUS_SUCCESS;
}

rsmi_status_t rsmi_dev_pci_id_get(uint32_t dv_ind, uint64_t *bdfid)
{
    *bdfid = UINT64_C(1) << 32 | (uint64_t)number(dv_ind, "bus", 0) << 8;
    return RSMI_STATUS_SUCCESS;
}

rsmi_status_t rsmi_dev_energy_count_get(uint32_t dv_ind, uint64_t *power, float *counter_resolution,
                                        uint64_t *timestamp)
{
    *counter_resolution = 15.3F;
    *power = (uint64_t)fmod(counted_joules(dv_ind, 1e-3) / 15.3e-6, number(dv_ind, "wrap", INFINITY));
    *timestamp = (uint64_t)(age() * 1e9);
    return status(dv_ind, "energy");
}

#if SINCE_6
rsmi_status_t rsmi_dev_power_get(uint32_t dv_ind, uint64_t *power, RSMI_POWER_TYPE *type)
{
    *type = RSMI_CURRENT_POWER;
#else
rsmi_status_t rsmi_dev_power_ave_get(uint32_t dv_ind, uint32_t sensor_ind, uint64_t *power)
{
    if (sensor_ind)
        return RSMI_STATUS_NOT_SUPPORTED;
#endif
    *power = (uint64_t)(number(dv_ind, "watts", 0) * 1e6);
    return status(dv_ind, "power");
}

rsmi_status_t rsmi_dev_power_cap_get(uint32_t dv_ind, uint32_t sensor_ind, uint64_t *cap)
{
    *cap = 700000000;
    return sensor_ind ? RSMI_STATUS_NOT_SUPPORTED : status(dv_ind, "limit");
}

rsmi_status_t rsmi_dev_temp_metric_get(uint32_t dv_ind, uint32_t sensor_type,
                                       rsmi_temperature_metric_t metric, int64_t *temperature)
{
    *temperature = sensor_type == RSMI_TEMP_TYPE_EDGE ? 61000 : 75000;
    if (metric != RSMI_TEMP_CURRENT || sensor_type > RSMI_TEMP_TYPE_JUNCTION)
        return RSMI_STATUS_NOT_SUPPORTED;
    return status(dv_ind, sensor_type == RSMI_TEMP_TYPE_EDGE ? "edge" : "junction");
}

rsmi_status_t rsmi_dev_gpu_clk_freq_get(uint32_t dv_ind, rsmi_clk_type_t clk_type, rsmi_frequencies_t *f)
{
    static const uint64_t hertz[] = {[RSMI_CLK_TYPE_SYS] = 1980000000, [RSMI_CLK_TYPE_MEM] = 2619000000};
    *f = (rsmi_frequencies_t){.num_supported = 3, .current = 1, .frequency = {500, hertz[clk_type], 9000}};
    return status(dv_ind, "clock");
}

rsmi_status_t rsmi_dev_busy_percent_get(uint32_t dv_ind, uint32_t *busy_percent)
{
    *busy_percent = 87;
    return status(dv_ind, "utilization");
}

rsmi_status_t rsmi_dev_memory_busy_percent_get(uint32_t dv_ind, uint32_t *busy_percent)
{
    *busy_percent = 34;
    return status(dv_ind, "utilization");
}

rsmi_status_t rsmi_dev_memory_usage_get(uint32_t dv_ind, rsmi_memory_type_t mem_type, uint64_t *used)
{
    *used = mem_type == RSMI_MEM_TYPE_VRAM ? UINT64_C(5) << 30 : 0;
    return status(dv_ind, "memory");
}
