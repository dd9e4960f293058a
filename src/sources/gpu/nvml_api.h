/* The part of NVML that we use. The tests check every line of it against NVIDIA's nvml.h. */
#pragma once

/* clang-format off */
#define NV_CONSTANTS(X) \
    X(ERROR_INVALID_ARGUMENT, 2) X(ERROR_NOT_SUPPORTED, 3) X(ERROR_NO_PERMISSION, 4) \
    X(ERROR_DRIVER_NOT_LOADED, 9) X(ERROR_FUNCTION_NOT_FOUND, 13) X(ERROR_GPU_IS_LOST, 15) \
    X(ERROR_LIB_RM_VERSION_MISMATCH, 18) \
    X(TEMPERATURE_GPU, 0) X(CLOCK_SM, 1) X(CLOCK_MEM, 2) X(DEVICE_MIG_ENABLE, 1) \
    X(FI_DEV_POWER_INSTANT, 186) X(POWER_SCOPE_GPU, 0) X(POWER_SCOPE_MODULE, 1) X(VALUE_TYPE_UNSIGNED_INT, 1) \
    X(DEVICE_UUID_V2_BUFFER_SIZE, 96) X(DEVICE_NAME_V2_BUFFER_SIZE, 96) \
    X(FAN_POLICY_MANUAL, 1) X(FEATURE_DISABLED, 0) X(FEATURE_ENABLED, 1) \
    X(GPM_SUPPORT_VERSION, 1) X(GPM_METRICS_GET_VERSION, 1) X(GPM_METRIC_MAX, 333)
/* clang-format on */

#define NV_ENUMERATOR(name, value) NV_##name = (value),
enum { NV_CONSTANTS(NV_ENUMERATOR) };

typedef struct nvmlDevice_st *nv_device;
typedef struct nvmlGpmSample_st *nv_sample;

/* The test of these declarations puts NVIDIA's types in their place, to compare the functions. */
#ifndef NV_TYPE
#define NV_TYPE(ours, theirs) ours
#endif

struct nv_pci {
    char legacy_id[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char id[32];
};

struct nv_memory {
    unsigned version;
    unsigned long long total, reserved, free, used;
};
#define NV_MEMORY_VERSION ((unsigned)sizeof(struct nv_memory) | 2U << 24)

struct nv_utilization {
    unsigned gpu, memory;
};

struct nv_field {
    unsigned id, scope;
    long long timestamp, latency;
    unsigned type, result;
    union {
        unsigned number;
        double widest;
    } value;
};

struct nv_gpm_support {
    unsigned version, supported;
};

struct nv_gpm_metric {
    unsigned id, result;
    double value;
    char *names[3];
};

struct nv_gpm_query {
    unsigned version, count;
    nv_sample earlier, later;
    struct nv_gpm_metric metrics[NV_GPM_METRIC_MAX];
};

/* X(member, symbol, whether older drivers lack it, parameters). Each returns 0 or an NV_ERROR. */
/* clang-format off */
#define NV_FUNCTIONS(X) \
    X(init, nvmlInit_v2, false, void) \
    X(count, nvmlDeviceGetCount_v2, false, unsigned *) \
    X(handle, nvmlDeviceGetHandleByIndex_v2, false, unsigned, nv_device *) \
    X(pci, nvmlDeviceGetPciInfo_v3, true, nv_device, NV_TYPE(struct nv_pci, nvmlPciInfo_t) *) \
    X(uuid, nvmlDeviceGetUUID, true, nv_device, char *, unsigned) \
    X(name, nvmlDeviceGetName, true, nv_device, char *, unsigned) \
    X(energy, nvmlDeviceGetTotalEnergyConsumption, true, nv_device, unsigned long long *) \
    X(power, nvmlDeviceGetPowerUsage, true, nv_device, unsigned *) \
    X(power_limit, nvmlDeviceGetEnforcedPowerLimit, true, nv_device, unsigned *) \
    X(fields, nvmlDeviceGetFieldValues, true, nv_device, int, NV_TYPE(struct nv_field, nvmlFieldValue_t) *) \
    X(temperature, nvmlDeviceGetTemperature, true, nv_device, unsigned, unsigned *) \
    X(clock, nvmlDeviceGetClockInfo, true, nv_device, unsigned, unsigned *) \
    X(utilization, nvmlDeviceGetUtilizationRates, true, nv_device, \
      NV_TYPE(struct nv_utilization, nvmlUtilization_t) *) \
    X(memory, nvmlDeviceGetMemoryInfo_v2, true, nv_device, NV_TYPE(struct nv_memory, nvmlMemory_v2_t) *) \
    X(clock_reasons, nvmlDeviceGetCurrentClocksEventReasons, true, nv_device, unsigned long long *) \
    X(old_clock_reasons, nvmlDeviceGetCurrentClocksThrottleReasons, true, nv_device, unsigned long long *) \
    X(mig_mode, nvmlDeviceGetMigMode, true, nv_device, unsigned *, unsigned *) \
    X(mig_count, nvmlDeviceGetMaxMigDeviceCount, true, nv_device, unsigned *) \
    X(mig_handle, nvmlDeviceGetMigDeviceHandleByIndex, true, nv_device, unsigned, nv_device *) \
    X(chosen_limit, nvmlDeviceGetPowerManagementLimit, true, nv_device, unsigned *) \
    X(limit_range, nvmlDeviceGetPowerManagementLimitConstraints, true, nv_device, unsigned *, unsigned *) \
    X(set_limit, nvmlDeviceSetPowerManagementLimit, true, nv_device, unsigned) \
    X(memory_clocks, nvmlDeviceGetSupportedMemoryClocks, true, nv_device, unsigned *, unsigned *) \
    X(core_clocks, nvmlDeviceGetSupportedGraphicsClocks, true, nv_device, unsigned, unsigned *, unsigned *) \
    X(lock_cores, nvmlDeviceSetGpuLockedClocks, true, nv_device, unsigned, unsigned) \
    X(unlock_cores, nvmlDeviceResetGpuLockedClocks, true, nv_device) \
    X(lock_memory, nvmlDeviceSetMemoryLockedClocks, true, nv_device, unsigned, unsigned) \
    X(unlock_memory, nvmlDeviceResetMemoryLockedClocks, true, nv_device) \
    X(fan_count, nvmlDeviceGetNumFans, true, nv_device, unsigned *) \
    X(fan_range, nvmlDeviceGetMinMaxFanSpeed, true, nv_device, unsigned *, unsigned *) \
    X(fan_policy, nvmlDeviceGetFanControlPolicy_v2, true, nv_device, unsigned, unsigned *) \
    X(fan_target, nvmlDeviceGetTargetFanSpeed, true, nv_device, unsigned, unsigned *) \
    X(set_fan, nvmlDeviceSetFanSpeed_v2, true, nv_device, unsigned, unsigned) \
    X(release_fan, nvmlDeviceSetDefaultFanSpeed_v2, true, nv_device, unsigned) \
    X(persistence, nvmlDeviceGetPersistenceMode, true, nv_device, unsigned *) \
    X(set_persistence, nvmlDeviceSetPersistenceMode, true, nv_device, unsigned) \
    X(gpm_support, nvmlGpmQueryDeviceSupport, true, nv_device, NV_TYPE(struct nv_gpm_support, nvmlGpmSupport_t) *) \
    X(gpm_alloc, nvmlGpmSampleAlloc, true, nv_sample *) \
    X(gpm_free, nvmlGpmSampleFree, true, nv_sample) \
    X(gpm_sample, nvmlGpmSampleGet, true, nv_device, nv_sample) \
    X(gpm_metrics, nvmlGpmMetricsGet, true, NV_TYPE(struct nv_gpm_query, nvmlGpmMetricsGet_t) *)
/* clang-format on */

#define NV_MEMBER(member, symbol, optional, ...) unsigned (*(member))(__VA_ARGS__);
struct nv_functions {
    NV_FUNCTIONS(NV_MEMBER)
};
