#include "control/cpu/msr.h"

#include "base/error.h"
#include "control/cpu/place.h"
#include "control/file_knob.h"
#include "sources/cpu/msr_device.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ALLOWLIST MSR_FOLDER "/msr_allowlist"

static int open_device(int cpu, int flags)
{
    static const char *const devices[] = {"msr", "msr_safe"};
    char refused[64] = "";
    int error = 0;
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        int fd = sys_open_setting(flags, MSR_FOLDER "/%d/%s", cpu, devices[i]);
        if (fd >= 0)
            return fd;
        if (fd != -ENOENT) {
            error = -fd;
            snprintf(refused, sizeof(refused), MSR_FOLDER "/%d/%s", cpu, devices[i]);
        }
    }
    if (!error)
        return fail(ENODEV, "there is no " MSR_FOLDER "/%d/msr; on x86, run `sudo modprobe msr`", cpu);
    if (error == EACCES || error == EPERM)
        return fail(error, "no permission to open %s; run as root (it needs CAP_SYS_RAWIO), or use msr_safe",
                    refused);
    return error == ENXIO ? fail(error, "CPU %d is offline", cpu) : file_knob_cannot_open(refused, error);
}

int msr_check(int cpu)
{
    int fd = open_device(cpu, O_RDWR);
    if (fd >= 0)
        close(fd);
    return fd < 0 ? fd : 0;
}

int msr_get(int cpu, uint32_t address, uint64_t *value)
{
    int fd = open_device(cpu, O_RDONLY);
    if (fd < 0)
        return fd;
    int error = -msr_read(fd, address, value);
    close(fd);
    if (!error)
        return 0;
    struct pool pool = {0};
    const char *fix = msr_fix(address, error, &pool);
    fail(error, "%s%s%s", msr_why_unreadable(address, cpu, error, &pool), fix ? "; " : "", fix ? fix : "");
    pool_free(&pool);
    return -error;
}

static const char *why_refused(int error)
{
    if (error == EIO)
        return "the CPU refuses that value, or the register is locked";
    if (error == EPERM)
        return "the kernel forbids it, through lockdown (Secure Boot) or msr.allow_writes=off";
    return error == EACCES ? "give it a write mask in " ALLOWLIST : strerror(error);
}

int msr_put(int cpu, uint32_t address, uint64_t value)
{
    int fd = open_device(cpu, O_RDWR);
    if (fd < 0)
        return fd;
    ssize_t length = pwrite(fd, &value, sizeof(value), (off_t)address);
    int error = length < 0 ? errno : EIO;
    close(fd);
    if (length == sizeof(value))
        return 0;
    return fail(error, "cannot write register 0x%" PRIx32 " of CPU %d: %s", address, cpu, why_refused(error));
}

const char *msr_knob_cpu(const char *address, int *cpu)
{
    char name[16];
    size_t length = strcspn(address, "/");
    snprintf(name, sizeof(name), "%.*s", (int)length, address);
    *cpu = number_in_name(name, "cpu");
    if (*cpu >= 0 && address[length])
        return address + length + 1;
    fail(EINVAL, "'%s' does not name a CPU's register", address);
    return NULL;
}

/* Decimal, or hexadecimal after 0x. */
static int parse_bits(const char *text, uint64_t *bits)
{
    bool hexadecimal = text[0] == '0' && (text[1] | 0x20) == 'x';
    const char *digits = hexadecimal ? text + 2 : text;
    errno = 0;
    *bits = strtoull(digits, NULL, hexadecimal ? 16 : 10);
    if (errno || !*digits || digits[strspn(digits, hexadecimal ? "0123456789abcdefABCDEF" : "0123456789")])
        return fail(EINVAL, "'%.80s' is not a number of up to 64 bits, such as 0xf", text);
    return 0;
}

static int parse_knob(const char *address, int *cpu, uint32_t *number)
{
    const char *rest = msr_knob_cpu(address, cpu);
    uint64_t bits = 0;
    int result = rest ? parse_bits(rest, &bits) : -EINVAL;
    *number = (uint32_t)bits;
    return result == 0 && bits > UINT32_MAX ? fail(EINVAL, "there is no register %s", rest) : result;
}

static int read_register(const char *address, char value[KNOB_VALUE_MAX])
{
    int cpu;
    uint32_t number;
    uint64_t bits = 0;
    int result = parse_knob(address, &cpu, &number);
    if (result == 0)
        result = msr_get(cpu, number, &bits);
    snprintf(value, KNOB_VALUE_MAX, "0x%" PRIx64, bits);
    return result;
}

static int write_register(const char *address, const char *value)
{
    int cpu;
    uint32_t number;
    uint64_t bits = 0;
    int result = parse_knob(address, &cpu, &number);
    if (result == 0)
        result = parse_bits(value, &bits);
    return result < 0 ? result : msr_put(cpu, number, bits);
}

static int check_register(const char *address)
{
    int cpu;
    return msr_knob_cpu(address, &cpu) ? msr_check(cpu) : -EINVAL;
}

const struct knob_driver knob_driver_cpu_msr = {
    .name = "cpu-msr",
    .read = read_register,
    .write = write_register,
    .check = check_register,
};

static int find_cpus(const struct part *part, struct cpu_list *cpus)
{
    int result = part_online_cpus(part, cpus);
    if (result < 0 || cpu_list_count(cpus) < MAX_CPUS)
        return result;
    /* The sysroot does not say which CPUs there are. */
    *cpus = (struct cpu_list){0};
    topology_list_numbered(cpus, MSR_FOLDER, "");
    return cpu_list_count(cpus) ? 0 : msr_check(0);
}

static const char *knob_address(int cpu, const struct part *part, struct pool *pool)
{
    return pool_printf(pool, "cpu%d/0x%" PRIx32, cpu, part->address);
}

static int get_msr(const struct part *part, struct control_states *states, struct pool *pool)
{
    struct cpu_list cpus;
    int result = find_cpus(part, &cpus);
    for (int cpu = -1; result == 0 && (cpu = cpu_list_next(&cpus, cpu)) >= 0;) {
        char value[KNOB_VALUE_MAX];
        struct control_state state = {.part = part_of_one(PART_CPU, cpu), .word = value};
        state.part.address = part->address;
        result = read_register(knob_address(cpu, part, pool), value);
        if (result == 0)
            result = control_states_add(states, &state, pool);
    }
    return result;
}

static int plan_msr(const struct part *part, const char *value, struct change_list *changes)
{
    struct cpu_list cpus;
    uint64_t bits;
    int result = parse_bits(value, &bits);
    if (result == 0)
        result = find_cpus(part, &cpus);
    struct pool pool = {0};
    const char *canonical = pool_printf(&pool, "0x%" PRIx64, bits);
    for (int cpu = -1; result == 0 && (cpu = cpu_list_next(&cpus, cpu)) >= 0;) {
        struct change change = {.label = pool_printf(&pool, "msr.0x%" PRIx32 ".cpu.%d", part->address, cpu),
                                .driver = &knob_driver_cpu_msr,
                                .address = knob_address(cpu, part, &pool),
                                .value = canonical};
        result = msr_get(cpu, part->address, &bits);
        if (result == 0)
            result = change_list_add(changes, &change);
    }
    pool_free(&pool);
    return result;
}

const struct control control_msr = {
    .name = "msr",
    .about = "a raw x86 register, as msr.0xADDRESS",
    .parts = ANY_CPUS,
    .get = get_msr,
    .plan = plan_msr,
};
