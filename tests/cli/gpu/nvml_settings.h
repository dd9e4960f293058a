/*
 * The stand-in's settings, which outlive the process as a driver's do: each is a file named GPU.KEY in the
 * folder GPU_STATE. GPU.refuses holds a code that every write fails with, as one does after a fork.
 */
#pragma once

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

enum {
    FANS = 2,
    LEAST_LIMIT = 200000,
    MOST_LIMIT = 700000,
    LOWEST_CLOCK = 345,
    HIGHEST_CLOCK = 1980,
    CLOCK_STEP = 15
};

static pid_t started_in;

#ifdef POSE_AS_REAL
/* Preloaded, it makes the machine seem to have NVIDIA's driver. */
int access(const char *name, int type)
{
    return strcmp(name, "/dev/nvidiactl") == 0 ? 0 : faccessat(AT_FDCWD, name, type, 0);
}
#else
const int ergmeter_stand_in = 1;
#endif

static void state_path(char path[PATH_MAX], nvmlDevice_t device, const char *key)
{
    const char *folder = getenv("GPU_STATE");
    snprintf(path, PATH_MAX, "%s/%u.%s", folder ? folder : "/nonexistent", device->gpu, key);
}

static unsigned recall(nvmlDevice_t device, const char *key, unsigned otherwise)
{
    char path[PATH_MAX];
    char line[32];
    state_path(path, device, key);
    FILE *file = fopen(path, "r");
    if (!file)
        return otherwise;
    unsigned value = fgets(line, sizeof(line), file) ? (unsigned)strtoul(line, NULL, 10) : otherwise;
    fclose(file);
    return value;
}

/* No file stands for the default, which a NULL value restores. */
static nvmlReturn_t store(nvmlDevice_t device, const char *key, const unsigned *value, const unsigned *second)
{
    nvmlReturn_t result = getpid() == started_in ? status(device, key) : NVML_ERROR_UNINITIALIZED;
    result = result ? result : (nvmlReturn_t)recall(device, "refuses", 0);
    if (result)
        return result;
    char path[PATH_MAX];
    state_path(path, device, key);
    unlink(path);
    FILE *file = value ? fopen(path, "w") : NULL;
    if (file) {
        fprintf(file, "%u", *value);
        if (second)
            fprintf(file, " %u", *second);
        fclose(file);
    }
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPowerManagementLimit(nvmlDevice_t device, unsigned *limit)
{
    *limit = recall(device, "set-limit", MOST_LIMIT);
    return status(device, "limit");
}

nvmlReturn_t nvmlDeviceGetPowerManagementLimitConstraints(nvmlDevice_t device, unsigned *minLimit,
                                                          unsigned *maxLimit)
{
    *minLimit = LEAST_LIMIT;
    *maxLimit = MOST_LIMIT;
    return status(device, "limit");
}

nvmlReturn_t nvmlDeviceSetPowerManagementLimit(nvmlDevice_t device, unsigned limit)
{
    if (limit < LEAST_LIMIT || limit > MOST_LIMIT)
        return NVML_ERROR_INVALID_ARGUMENT;
    return store(device, "set-limit", limit == MOST_LIMIT ? NULL : &limit, NULL);
}

nvmlReturn_t nvmlDeviceGetSupportedMemoryClocks(nvmlDevice_t device, unsigned *count, unsigned *clocksMHz)
{
    *count = 2;
    clocksMHz[0] = 2619;
    clocksMHz[1] = 1593;
    return status(device, "clocks");
}

nvmlReturn_t nvmlDeviceGetSupportedGraphicsClocks(nvmlDevice_t device, unsigned memoryClockMHz,
                                                  unsigned *count, unsigned *clocksMHz)
{
    *count = 0;
    for (unsigned clock = memoryClockMHz == 2619 ? HIGHEST_CLOCK : 1200; clock >= LOWEST_CLOCK;
         clock -= CLOCK_STEP)
        clocksMHz[(*count)++] = clock;
    return status(device, "clocks");
}

nvmlReturn_t nvmlDeviceSetGpuLockedClocks(nvmlDevice_t device, unsigned minGpuClockMHz,
                                          unsigned maxGpuClockMHz)
{
    if (minGpuClockMHz > maxGpuClockMHz || maxGpuClockMHz > HIGHEST_CLOCK)
        return NVML_ERROR_INVALID_ARGUMENT;
    return store(device, "core-lock", &minGpuClockMHz, &maxGpuClockMHz);
}

nvmlReturn_t nvmlDeviceResetGpuLockedClocks(nvmlDevice_t device)
{
    return store(device, "core-lock", NULL, NULL);
}

nvmlReturn_t nvmlDeviceSetMemoryLockedClocks(nvmlDevice_t device, unsigned minMemClockMHz,
                                             unsigned maxMemClockMHz)
{
    return store(device, "memory-lock", &minMemClockMHz, &maxMemClockMHz);
}

nvmlReturn_t nvmlDeviceResetMemoryLockedClocks(nvmlDevice_t device)
{
    return store(device, "memory-lock", NULL, NULL);
}

static const char *const fan_keys[FANS] = {"fan0", "fan1"};

nvmlReturn_t nvmlDeviceGetNumFans(nvmlDevice_t device, unsigned *numFans)
{
    *numFans = (unsigned)number(device->gpu, "fans", FANS);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMinMaxFanSpeed(nvmlDevice_t device, unsigned *minSpeed, unsigned *maxSpeed)
{
    *minSpeed = (unsigned)number(device->gpu, "slowest", 0);
    *maxSpeed = 100;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetFanControlPolicy_v2(nvmlDevice_t device, unsigned fan,
                                              nvmlFanControlPolicy_t *policy)
{
    *policy =
        recall(device, fan_keys[fan], 0) ? NVML_FAN_POLICY_MANUAL : NVML_FAN_POLICY_TEMPERATURE_CONTINOUS_SW;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTargetFanSpeed(nvmlDevice_t device, unsigned fan, unsigned *targetSpeed)
{
    *targetSpeed = recall(device, fan_keys[fan], 41);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceSetFanSpeed_v2(nvmlDevice_t device, unsigned fan, unsigned speed)
{
    return store(device, fan_keys[fan], &speed, NULL);
}

nvmlReturn_t nvmlDeviceSetDefaultFanSpeed_v2(nvmlDevice_t device, unsigned fan)
{
    return store(device, fan_keys[fan], NULL, NULL);
}

nvmlReturn_t nvmlDeviceGetPersistenceMode(nvmlDevice_t device, nvmlEnableState_t *mode)
{
    *mode = (nvmlEnableState_t)recall(device, "persistence", NVML_FEATURE_DISABLED);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceSetPersistenceMode(nvmlDevice_t device, nvmlEnableState_t mode)
{
    unsigned value = mode;
    return store(device, "persistence", mode == NVML_FEATURE_ENABLED ? &value : NULL, NULL);
}
