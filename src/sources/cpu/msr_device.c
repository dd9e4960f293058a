#include "sources/cpu/msr_device.h"

#include "os/sysfs.h"
#include "sources/cpu/parts.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

const char *msr_device_find(int *error)
{
    static const char *const devices[] = {"msr", "msr_safe"};
    *error = ENOENT;
    if (!sys_exists(MSR_FOLDER))
        return NULL;
    int cpu = first_online_cpu();
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        int fd = sys_open(O_RDONLY, MSR_FOLDER "/%d/%s", cpu, devices[i]);
        if (fd >= 0) {
            close(fd);
            return devices[i];
        }
        *error = fd == -ENOENT ? *error : -fd;
    }
    return NULL;
}

int msr_read(int fd, uint32_t address, uint64_t *value)
{
    ssize_t length = pread(fd, value, sizeof(*value), (off_t)address);
    return length < 0 ? -errno : length == sizeof(*value) ? 0 : -EIO;
}

int msr_read_once(const char *device, int cpu, uint32_t address, uint64_t *value)
{
    int fd = sys_open(O_RDONLY, MSR_FOLDER "/%d/%s", cpu, device);
    if (fd < 0)
        return fd;
    int result = msr_read(fd, address, value);
    close(fd);
    return result;
}

struct kept_file msr_file(const char *device, int cpu, struct pool *pool)
{
    return (struct kept_file){pool_printf(pool, "%d/%s", cpu, device), -1};
}

const char *msr_why_unreadable(uint32_t address, int cpu, int error, struct pool *pool)
{
    if (error == EIO)
        return pool_printf(pool, "CPU %d has no register 0x%X", cpu, address);
    return pool_printf(pool, "register 0x%X of CPU %d cannot be read: %s", address, cpu, strerror(error));
}

const char *msr_fix(uint32_t address, int error, struct pool *pool)
{
    return error == EACCES ? pool_printf(pool, "add 0x%X to " MSR_FOLDER "/msr_allowlist", address) : NULL;
}
