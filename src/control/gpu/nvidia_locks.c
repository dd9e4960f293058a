#include "control/gpu/nvidia_locks.h"

#include "base/error.h"
#include "control/gpu/knobs.h"
#include "os/host.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Beside the journals, in a folder that the hold has made and checked. It may outlive a boot. */
#define NOTE "/run/ergmeter/%s.%s.%016" PRIx64

long nvidia_lock_recall(const char *id, enum gpu_knob knob)
{
    uint64_t megahertz;
    bool is_noted = sys_read_u64(&megahertz, NOTE, id, gpu_knob_name(knob), host_boot_id()) == 0;
    return is_noted && megahertz <= INT_MAX ? (long)megahertz : GPU_AUTO;
}

/* By a rename, so that a kill never leaves half a note. */
static bool replace(const char *path, long megahertz)
{
    char draft[PATH_MAX + sizeof(".new")];
    snprintf(draft, sizeof(draft), "%s.new", path);
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644);
    if (fd < 0)
        return false;
    bool written = dprintf(fd, "%ld\n", megahertz) > 0;
    return close(fd) == 0 && written && rename(draft, path) == 0;
}

int nvidia_lock_note(const char *id, enum gpu_knob knob, long megahertz)
{
    if (nvidia_lock_recall(id, knob) == megahertz)
        return 0;
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s" NOTE, sysroot() ? sysroot() : "", id, gpu_knob_name(knob),
             host_boot_id());
    if (megahertz == GPU_AUTO ? unlink(path) == 0 : replace(path, megahertz))
        return 0;
    return fail(errno, "cannot note the locked clock in %s: %s", path, strerror(errno));
}
