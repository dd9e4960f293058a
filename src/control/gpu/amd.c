/* AMD's knobs, by the files of the amdgpu driver, which are all that its libraries write too. */
#include "base/error.h"
#include "control/file_knob.h"
#include "control/gpu/knobs.h"
#include "sources/gpu/amd_boards.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CLOCKS "pp_od_clk_voltage"

enum { PWM_FULL = 0, PWM_MANUAL = 1, PWM_AUTO = 2, PWM_MOST = 255, PAGE = 4096 };

static const char *const files[GPU_KNOBS] = {
    [GPU_KNOB_POWER_LIMIT] = "power1_cap", [GPU_KNOB_MIN_FREQUENCY] = CLOCKS,
    [GPU_KNOB_MAX_FREQUENCY] = CLOCKS,     [GPU_KNOB_MEMORY_FREQUENCY] = CLOCKS,
    [GPU_KNOB_FAN] = "pwm1_enable",        [GPU_KNOB_LEVEL] = "power_dpm_force_performance_level",
};

struct folder {
    char path[256];
};

static int explain(int result, const struct folder *folder, const char *file)
{
    if (result >= 0)
        return 0;
    if (result == -ENOENT || result == -ENOTSUP)
        return fail(ENOTSUP, "this GPU does not support the setting: it has no %s", file);
    if (result == -EPERM)
        return fail(EBUSY, "the GPU is suspended or being reset; try again while it is in use");
    return fail(-result, "%s/%s: %s", folder->path, file, strerror(-result));
}

/* The numbers of cards and of hwmon chips change when the driver is reloaded. */
static int find(const char *id, enum gpu_knob knob, struct folder *folder)
{
    if (!files[knob])
        return fail(ENOTSUP, "AMD's GPUs do not support %s", gpu_knob_name(knob));
    struct pool pool = {0};
    struct amd_boards boards = amd_list_boards(&pool, false);
    const char *path = NULL;
    for (size_t i = 0; i < boards.count; i++)
        if (strcmp(boards.items[i].address, id) == 0)
            path = pool_printf(&pool, "/sys/class/drm/%s/device", boards.items[i].card);
    struct names chips = {0};
    if (path && (knob == GPU_KNOB_POWER_LIMIT || knob == GPU_KNOB_FAN))
        sys_list(&pool, &chips, "%s/hwmon", path);
    if (chips.count)
        path = pool_printf(&pool, "%s/hwmon/%s", path, chips.items[0]);
    snprintf(folder->path, sizeof(folder->path), "%s", path ? path : "");
    pool_free(&pool);
    return *folder->path ? 0 : fail(ENODEV, "the GPU at %s is gone; reset the GPU, or reboot", id);
}

static int read_number(const struct folder *folder, const char *file, long *value)
{
    int64_t number = 0;
    int result = sys_read_i64(&number, "%s/%s", folder->path, file);
    *value = (long)number;
    return explain(result, folder, file);
}

static int open_setting(const struct folder *folder, const char *file)
{
    char path[KNOB_ADDRESS_MAX];
    snprintf(path, sizeof(path), "%s/%s", folder->path, file);
    int fd = sys_open_setting(O_WRONLY, "%s", path);
    return fd < 0 ? file_knob_cannot_open(path, -fd) : fd;
}

static int put(const struct folder *folder, const char *file, const char *text)
{
    int fd = open_setting(folder, file);
    if (fd < 0)
        return fd;
    int result = sys_rewrite(fd, text);
    close(fd);
    return explain(result, folder, file);
}

static int put_number(const struct folder *folder, const char *file, long value)
{
    char text[24];
    snprintf(text, sizeof(text), "%ld", value);
    return put(folder, file, text);
}

/* Some kernels leave runs of zero bytes between the sections. */
static int read_table(const struct folder *folder, const char *file, char table[PAGE])
{
    int length = sys_read_text(table, PAGE, "%s/%s", folder->path, file);
    for (int i = 0; i < length; i++)
        table[i] = table[i] ? table[i] : '\n';
    return length;
}

/* A section has "0: 500Mhz" and "1: 2735Mhz", or the second alone. Up to Vega 10 it has levels with voltages.
 */
static int read_clock(const struct folder *folder, enum gpu_knob knob, long *value)
{
    char table[PAGE];
    int length = read_table(folder, CLOCKS, table);
    if (length < 0 && length != -ENOENT)
        return explain(length, folder, CLOCKS);
    if (length <= 0)
        return fail(ENOTSUP, "the driver does not support setting clocks without OverDrive; "
                             "boot with bit 0x4000 set in amdgpu.ppfeaturemask");
    char *section = strstr(table, knob == GPU_KNOB_MEMORY_FREQUENCY ? "OD_MCLK:" : "OD_SCLK:");
    char *next = section ? strstr(section + 1, "OD_") : NULL;
    if (next)
        *next = '\0';
    const char *key = knob == GPU_KNOB_MIN_FREQUENCY ? "\n0:" : "\n1:";
    const char *line = section && !strstr(section, "mV") ? strstr(section, key) : NULL;
    if (!line)
        return fail(ENOTSUP, "this GPU does not support bounds for the clock; set power-limit.gpu instead");
    *value = strtol(line + strlen(key), NULL, 10);
    return 0;
}

static int write_clock(const struct folder *folder, enum gpu_knob knob, long value)
{
    char command[48];
    snprintf(command, sizeof(command), "%c %d %ld", knob == GPU_KNOB_MEMORY_FREQUENCY ? 'm' : 's',
             knob != GPU_KNOB_MIN_FREQUENCY, value);
    int result = put(folder, CLOCKS, command);
    return result < 0 ? result : put(folder, CLOCKS, "c");
}

/* OD_RANGE reaches far into overclocking, so the top is the present maximum or the highest level. */
static int clock_range(const struct folder *folder, enum gpu_knob knob, struct gpu_range *range)
{
    bool is_memory = knob == GPU_KNOB_MEMORY_FREQUENCY;
    long most = 0;
    int result = read_clock(folder, is_memory ? knob : GPU_KNOB_MAX_FREQUENCY, &most);
    if (result < 0)
        return result;
    range->least = range->most = (double)most;
    char table[PAGE];
    read_table(folder, is_memory ? "pp_dpm_mclk" : "pp_dpm_sclk", table);
    for (const char *colon = strchr(table, ':'); colon; colon = strchr(colon + 1, ':')) {
        double level = (double)strtol(colon + 1, NULL, 10);
        range->most = fmax(range->most, level);
        /* The line after the first may be the clock of the moment, asleep. */
        if (colon > table && colon[-1] == '0' && (colon == table + 1 || colon[-2] == '\n'))
            range->least = fmin(range->least, level);
    }
    read_table(folder, CLOCKS, table);
    const char *allowed = strstr(table, is_memory ? "\nMCLK:" : "\nSCLK:");
    if (allowed)
        range->least = (double)strtol(strchr(allowed, ':') + 1, NULL, 10);
    return 0;
}

static int read_fan(const struct folder *folder, long *value)
{
    long mode;
    long duty = PWM_MOST;
    int result = read_number(folder, "pwm1_enable", &mode);
    if (result == 0 && mode == PWM_MANUAL)
        result = read_number(folder, "pwm1", &duty);
    *value = mode == PWM_MANUAL || mode == PWM_FULL ? lround((double)duty * 100 / PWM_MOST) : GPU_AUTO;
    return result;
}

static int write_fan(const struct folder *folder, long percent)
{
    int result = put_number(folder, "pwm1_enable", percent == GPU_AUTO ? PWM_AUTO : PWM_MANUAL);
    if (result < 0 || percent == GPU_AUTO)
        return result;
    result = put_number(folder, "pwm1", lround((double)percent * PWM_MOST / 100));
    if (result < 0)
        put_number(folder, "pwm1_enable", PWM_AUTO);
    /* As from RDNA 3 on, where the driver takes the mode and the firmware ignores it. */
    return result == -EINVAL ? fail(ENOTSUP, "this GPU's firmware does not support a fixed fan speed")
                             : result;
}

static int read_knob(const char *id, enum gpu_knob knob, long *value)
{
    struct folder folder;
    int result = find(id, knob, &folder);
    if (result < 0)
        return result;
    if (gpu_knob_is_clock(knob))
        return read_clock(&folder, knob, value);
    if (knob == GPU_KNOB_FAN)
        return read_fan(&folder, value);
    if (knob == GPU_KNOB_POWER_LIMIT) {
        result = read_number(&folder, files[knob], value);
        *value /= 1000;
        return result;
    }
    char level[32];
    result = sys_read_text(level, sizeof(level), "%s/%s", folder.path, files[knob]);
    level[strcspn(level, "\n")] = '\0';
    return result < 0 ? explain(result, &folder, files[knob]) : gpu_knob_parse(level, knob, value);
}

static int write_knob(const char *id, enum gpu_knob knob, long value)
{
    struct folder folder;
    int result = find(id, knob, &folder);
    if (result < 0)
        return result;
    if (gpu_knob_is_clock(knob))
        return write_clock(&folder, knob, value);
    if (knob == GPU_KNOB_FAN)
        return write_fan(&folder, value);
    return knob == GPU_KNOB_LEVEL ? put(&folder, files[knob], gpu_levels[value])
                                  : put_number(&folder, files[knob], value * 1000);
}

static int check(const char *id, enum gpu_knob knob)
{
    struct folder folder;
    int result = find(id, knob, &folder);
    if (result < 0)
        return result;
    int fd = open_setting(&folder, files[knob]);
    if (fd >= 0)
        close(fd);
    return fd < 0 ? fd : 0;
}

/* The driver cuts a limit to whole watts, and takes 0 for the default. */
static int power_range(const struct folder *folder, struct gpu_range *range)
{
    long least = 0;
    long most = 0;
    int result = read_number(folder, "power1_cap_min", &least);
    if (result == 0)
        result = read_number(folder, "power1_cap_max", &most);
    range->step = 1000;
    range->least = fmax(ceil((double)least / 1e6), 1) * range->step;
    range->most = floor((double)most / 1e6) * range->step;
    return result;
}

static int range_of(const char *id, enum gpu_knob knob, struct gpu_range *range, struct pool *pool)
{
    (void)pool;
    struct folder folder;
    int result = find(id, knob, &folder);
    if (result < 0)
        return result;
    if (knob != GPU_KNOB_FAN)
        return gpu_knob_is_clock(knob) ? clock_range(&folder, knob, range) : power_range(&folder, range);
    *range = (struct gpu_range){.most = 100, .takes_auto = true};
    return 0;
}

const struct gpu_maker gpu_maker_amd = {
    .name = "amd",
    .read = read_knob,
    .write = write_knob,
    .check = check,
    .range = range_of,
    .clocks_need_manual_level = true,
};
