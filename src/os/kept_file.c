#include "os/kept_file.h"

#include "os/sysfs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <unistd.h>

int descriptor_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur < INT_MAX ? (int)limit.rlim_cur : INT_MAX;
}

int kept_folder_open(struct kept_folder *folder, const char *path)
{
    /* The kernel gives out the lowest free number, so all folders together leave a quarter to others. */
    *folder = (struct kept_folder){sys_open(O_PATH | O_DIRECTORY, "%s", path), descriptor_limit() / 4 * 3};
    return folder->fd < 0 ? folder->fd : 0;
}

void kept_folder_close(struct kept_folder *folder)
{
    if (folder->fd >= 0)
        close(folder->fd);
    folder->fd = -1;
}

int kept_file_use(const struct kept_folder *folder, struct kept_file *file)
{
    if (file->fd < 0)
        file->fd = openat(folder->fd, file->path, O_RDONLY | O_CLOEXEC);
    return file->fd < 0 ? -errno : file->fd;
}

void kept_file_rest(const struct kept_folder *folder, struct kept_file *file)
{
    if (file->fd >= folder->ceiling)
        kept_file_close(file);
}

int kept_file_read_u64(const struct kept_folder *folder, struct kept_file *file, uint64_t *number)
{
    int fd = kept_file_use(folder, file);
    int result = fd < 0 ? fd : sys_reread_u64(fd, number);
    /* A CPU that comes back online has new files. */
    if (result < 0)
        kept_file_close(file);
    kept_file_rest(folder, file);
    return result;
}

void kept_file_close(struct kept_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    file->fd = -1;
}
