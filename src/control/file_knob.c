#include "control/file_knob.h"

#include "base/error.h"
#include "os/sysfs.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

static const char *root(void)
{
    return sysroot() ? sysroot() : "";
}

int file_knob_read(const char *address, char value[KNOB_VALUE_MAX])
{
    int length = sys_read_text(value, KNOB_VALUE_MAX, "%s", address);
    if (length < 0)
        return fail(-length, "cannot read %s%s: %s", root(), address, strerror(-length));
    value[strcspn(value, "\n")] = '\0';
    const char *chosen = strchr(value, '[');
    if (chosen) {
        size_t word = strcspn(++chosen, "]");
        memmove(value, chosen, word);
        value[word] = '\0';
    }
    return *value ? 0 : fail(ENODATA, "cannot read %s%s: it is empty", root(), address);
}

int file_knob_cannot_open(const char *path, int error)
{
    if (error == EXDEV)
        return fail(error, "will not write %s%s: it is not a plain file inside ERGMETER_SYSROOT", root(),
                    path);
    if (error == EROFS)
        return fail(
            error,
            "cannot write %s%s: it is mounted read-only, as in a container; run on the host, or mount "
            "it for writing",
            root(), path);
    if ((error == EACCES || error == EPERM) && geteuid() != 0)
        return fail(error, "no permission to write %s%s: run as root, for example with sudo", root(), path);
    return fail(error, "cannot write %s%s: %s", root(), path, strerror(error));
}

int file_knob_check(const char *address)
{
    int fd = sys_open_setting(O_WRONLY, "%s", address);
    if (fd < 0)
        return file_knob_cannot_open(address, -fd);
    close(fd);
    return 0;
}

static bool is_allowed(const char *const *patterns, const char *address)
{
    /* FNM_PERIOD keeps a star from matching "..". */
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, address, FNM_PATHNAME | FNM_PERIOD) == 0)
            return true;
    return false;
}

int file_knob_write(const struct file_knob_rules *rules, const char *address, const char *value)
{
    if (!is_allowed(rules->patterns, address))
        return fail(EINVAL, "will not write %s: it is not one of ergmeter's settings", address);
    int fd = sys_open_setting(O_WRONLY, "%s", address);
    if (fd < 0)
        return file_knob_cannot_open(address, -fd);
    int error = -sys_rewrite(fd, value);
    close(fd);
    if (!error)
        return 0;
    const char *why = rules->why_refused ? rules->why_refused(address, error) : NULL;
    return fail(error, "cannot write %s to %s%s: %s", value, root(), address, why ? why : strerror(error));
}
