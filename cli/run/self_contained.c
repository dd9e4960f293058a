#include "run/self_contained.h"

#include "base/pool.h"
#include "base/text.h"
#include "os/binary.h"

#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LARGEST_PROGRAM = 1 << 20 };

static int open_on_path(const char *command, struct pool *pool)
{
    const char *path = binary_find_program(command, pool);
    return path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
}

/* Of the strings in a program, which include the names of its libraries and of what it takes from them. */
static bool may_lead_to_regions(const char *string)
{
    static const char *const WAYS[] = {"exec",    "fexec", "posix_spawn", "dlopen",
                                       "dlmopen", "popen", "syscall"};
    for (size_t i = 0; i < COUNT_OF(WAYS); i++)
        if (starts_with(string, WAYS[i]))
            return true;
    if (strcmp(string, "system") == 0 || strstr(string, "ERGMETER_"))
        return true;
    return strstr(string, ".so") && !strstr(string, "libc.so") && !strstr(string, "libm.so") &&
           !strstr(string, "ld-linux");
}

bool command_cannot_have_regions(const char *command)
{
    struct pool pool = {0};
    int fd = open_on_path(command, &pool);
    char *bytes = fd < 0 ? NULL : pool_alloc(&pool, LARGEST_PROGRAM + 1);
    ssize_t size = bytes ? read(fd, bytes, LARGEST_PROGRAM) : 0;
    bool is_sure = size > SELFMAG && size < LARGEST_PROGRAM && memcmp(bytes, ELFMAG, SELFMAG) == 0 &&
                   memmem(bytes, (size_t)size, "libc.so", strlen("libc.so"));
    for (ssize_t at = 0; is_sure && at < size; at += (ssize_t)strlen(bytes + at) + 1)
        is_sure = !may_lead_to_regions(bytes + at);
    if (fd >= 0)
        close(fd);
    pool_free(&pool);
    return is_sure;
}
