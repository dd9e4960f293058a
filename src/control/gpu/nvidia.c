/* NVIDIA's knobs, by NVML. */
#include "base/error.h"
#include "control/gpu/maker.h"
#include "control/gpu/nvidia_locks.h"
#include "os/host.h"
#include "sources/gpu/nvml_boards.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CLOCKS = 1024 };

static int explain(unsigned result)
{
    switch (result) {
    case 0:
        return 0;
    case NV_ERROR_NOT_SUPPORTED:
    case NV_ERROR_FUNCTION_NOT_FOUND:
        return fail(ENOTSUP, "this GPU or its driver does not support the setting");
    case NV_ERROR_INVALID_ARGUMENT:
        return fail(EINVAL, "NVIDIA's driver refuses the value");
    case NV_ERROR_NO_PERMISSION:
        return fail(EACCES, "NVIDIA's driver gives no permission to change a GPU; "
                            "run with sudo, and in a container with CAP_SYS_ADMIN");
    case NV_ERROR_GPU_IS_LOST:
        return fail(ENODEV, "the driver has lost the GPU; reset the GPU, or reboot");
    default:
        return fail(EIO, "NVML failed with error %u; see what nvidia-smi says", result);
    }
}

/* Anew each time, since switching persistence off can void a handle. */
static int find(const char *id, nv_device *device)
{
    struct pool pool = {0};
    struct nv_boards boards;
    int started = nv_list_boards(&boards, &pool);
    bool found = false;
    for (size_t i = 0; !found && i < boards.count; i++) {
        *device = boards.items[i].device;
        found = !boards.items[i].error && strcmp(nv_board_id(&boards.items[i]), id) == 0;
    }
    pool_free(&pool);
    if (started != 0)
        return fail(ENODEV, "NVML did not start (error %d); see `ergmeter doctor`", started);
    return found ? 0 : fail(ENODEV, "the driver cannot reach %s; reset the GPU, or reboot", id);
}

/* NVML knows nothing of the sysroot, so a simulation would change real GPUs. */
static int find_writable(const char *id, nv_device *device)
{
    int result = find(id, device);
    if (result == 0 && sysroot() && nv_may_be_real())
        return fail(EPERM, "ERGMETER_SYSROOT is set, but this machine's NVIDIA GPUs are real; "
                           "unset it to change them");
    return result;
}

/* Automatic if any fan is, and otherwise the fastest, so that writing it back never cools less. */
static unsigned read_fans(nv_device device, long *value)
{
    unsigned count = 0;
    unsigned result = NVML(fan_count, device, &count);
    *value = 0;
    for (unsigned fan = 0; result == 0 && fan < count && *value != GPU_AUTO; fan++) {
        unsigned policy = 0;
        unsigned percent = 0;
        result = NVML(fan_policy, device, fan, &policy);
        if (result == 0 && policy == NV_FAN_POLICY_MANUAL)
            result = NVML(fan_target, device, fan, &percent);
        *value = policy != NV_FAN_POLICY_MANUAL ? GPU_AUTO : percent > *value ? percent : *value;
    }
    return result == 0 && count == 0 ? NV_ERROR_NOT_SUPPORTED : result;
}

/* After a failure none stays fixed, since a read would call that mixture automatic. */
static unsigned write_fans(nv_device device, long value)
{
    unsigned count = 0;
    unsigned result = NVML(fan_count, device, &count);
    for (unsigned fan = 0; value != GPU_AUTO && result == 0 && fan < count; fan++)
        result = NVML(set_fan, device, fan, (unsigned)value);
    for (unsigned fan = 0; (value == GPU_AUTO || result) && fan < count; fan++) {
        unsigned released = NVML(release_fan, device, fan);
        result = result ? result : released;
    }
    return result;
}

static int by_size(const void *a, const void *b)
{
    return (*(const unsigned *)a > *(const unsigned *)b) - (*(const unsigned *)a < *(const unsigned *)b);
}

/* Rising. The cores' are those that go with the fastest memory. */
static unsigned list_clocks(nv_device device, enum gpu_knob knob, unsigned clocks[MOST_CLOCKS],
                            unsigned *count)
{
    *count = MOST_CLOCKS;
    unsigned result = NVML(memory_clocks, device, count, clocks);
    if (result == 0 && *count > 0 && knob != GPU_KNOB_MEMORY_FREQUENCY) {
        qsort(clocks, *count, sizeof(*clocks), by_size);
        unsigned memory = clocks[*count - 1];
        *count = MOST_CLOCKS;
        result = NVML(core_clocks, device, memory, count, clocks);
    }
    if (result || *count == 0)
        return result ? result : NV_ERROR_NOT_SUPPORTED;
    qsort(clocks, *count, sizeof(*clocks), by_size);
    return 0;
}

static unsigned lock_cores(nv_device device, long least, long most)
{
    if (least == GPU_AUTO && most == GPU_AUTO)
        return NVML(unlock_cores, device);
    if (least != GPU_AUTO && most != GPU_AUTO)
        return NVML(lock_cores, device, (unsigned)least, (unsigned)most);
    unsigned clocks[MOST_CLOCKS];
    unsigned count;
    unsigned result = list_clocks(device, GPU_KNOB_MAX_FREQUENCY, clocks, &count);
    return result ? result
                  : NVML(lock_cores, device, least == GPU_AUTO ? clocks[0] : (unsigned)least,
                         most == GPU_AUTO ? clocks[count - 1] : (unsigned)most);
}

static unsigned lock(nv_device device, const char *id, enum gpu_knob knob, long value)
{
    if (knob == GPU_KNOB_MIN_FREQUENCY)
        return lock_cores(device, value, nvidia_lock_recall(id, GPU_KNOB_MAX_FREQUENCY));
    if (knob == GPU_KNOB_MAX_FREQUENCY)
        return lock_cores(device, nvidia_lock_recall(id, GPU_KNOB_MIN_FREQUENCY), value);
    return value == GPU_AUTO ? NVML(unlock_memory, device)
                             : NVML(lock_memory, device, (unsigned)value, (unsigned)value);
}

/* A lock is noted before it is made and forgotten after it is lifted, so no kill leaves one unnoted. */
static int write_clock(nv_device device, const char *id, enum gpu_knob knob, long value)
{
    long before = nvidia_lock_recall(id, knob);
    int result = value == GPU_AUTO ? 0 : nvidia_lock_note(id, knob, value);
    if (result < 0)
        return result;
    unsigned error = lock(device, id, knob, value);
    result = nvidia_lock_note(id, knob, error ? before : value);
    /* What cannot be locked is already automatic. */
    return error && !(error == NV_ERROR_NOT_SUPPORTED && value == GPU_AUTO) ? explain(error) : result;
}

static int read_knob(const char *id, enum gpu_knob knob, long *value)
{
    nv_device device = NULL;
    int result = find(id, &device);
    if (result < 0)
        return result;
    if (knob == GPU_KNOB_FAN)
        return explain(read_fans(device, value));
    unsigned number = 0;
    if (knob == GPU_KNOB_POWER_LIMIT)
        result = explain(NVML(chosen_limit, device, &number));
    else if (knob == GPU_KNOB_PERSISTENCE)
        result = explain(NVML(persistence, device, &number));
    else if (!gpu_knob_is_clock(knob))
        result = explain(NV_ERROR_NOT_SUPPORTED);
    *value = gpu_knob_is_clock(knob)        ? nvidia_lock_recall(id, knob)
             : knob == GPU_KNOB_PERSISTENCE ? number == NV_FEATURE_ENABLED
                                            : (long)number;
    return result;
}

static int write_knob(const char *id, enum gpu_knob knob, long value)
{
    nv_device device = NULL;
    int result = find_writable(id, &device);
    if (result < 0)
        return result;
    switch (knob) {
    case GPU_KNOB_POWER_LIMIT:
        return explain(NVML(set_limit, device, (unsigned)value));
    case GPU_KNOB_PERSISTENCE:
        return explain(NVML(set_persistence, device, value ? NV_FEATURE_ENABLED : NV_FEATURE_DISABLED));
    case GPU_KNOB_FAN:
        return explain(write_fans(device, value));
    case GPU_KNOB_LEVEL:
        return explain(NV_ERROR_NOT_SUPPORTED);
    default:
        return write_clock(device, id, knob, value);
    }
}

/* NVML has no way to ask. Its driver wants CAP_SYS_ADMIN; a stand-in answers for itself at the write. */
static int check(const char *id, enum gpu_knob knob)
{
    (void)knob;
    nv_device device = NULL;
    int result = find_writable(id, &device);
    if (result == 0 && !sysroot() && !host_has_capability(CAP_SYS_ADMIN))
        return explain(NV_ERROR_NO_PERMISSION);
    return result;
}

static int clock_range(nv_device device, enum gpu_knob knob, struct gpu_range *range, struct pool *pool)
{
    unsigned clocks[MOST_CLOCKS];
    unsigned count;
    unsigned error = list_clocks(device, knob, clocks, &count);
    if (error)
        return explain(error);
    range->steps = pool_alloc(pool, count * sizeof(double));
    if (!range->steps)
        return fail_no_memory();
    for (range->step_count = 0; range->step_count < count; range->step_count++)
        range->steps[range->step_count] = clocks[range->step_count];
    range->least = range->steps[0];
    range->most = range->steps[count - 1];
    return 0;
}

static int range_of(const char *id, enum gpu_knob knob, struct gpu_range *range, struct pool *pool)
{
    nv_device device = NULL;
    int result = find(id, &device);
    if (result < 0)
        return result;
    range->takes_auto = knob != GPU_KNOB_POWER_LIMIT;
    if (gpu_knob_is_clock(knob))
        return clock_range(device, knob, range, pool);
    unsigned least = 0;
    unsigned most = 0;
    result = explain(knob == GPU_KNOB_FAN ? NVML(fan_range, device, &least, &most)
                                          : NVML(limit_range, device, &least, &most));
    range->least = least;
    range->most = most;
    return result;
}

const struct gpu_maker gpu_maker_nvidia = {
    .name = "nvidia",
    .read = read_knob,
    .write = write_knob,
    .check = check,
    .range = range_of,
};
