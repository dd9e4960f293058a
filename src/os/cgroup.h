/* Folders of cgroup v2, under the sysroot if there is one. Functions return 0 or -errno. */
#pragma once

#include "base/pool.h"

#include <sys/types.h>

#define CGROUP_ROOT "/sys/fs/cgroup"

/* This process's folder, or NULL. A sysroot may say which in its own proc/self/cgroup; else it is the root.
 */
const char *cgroup_own(struct pool *pool);
/* `file` may be "." for the folder itself. */
int cgroup_may_write(const char *folder, const char *file);
int cgroup_write(const char *folder, const char *file, const char *value);
int cgroup_move(const char *folder, pid_t process);
/* Switches a controller on or off for the folder's children. */
int cgroup_offer(const char *folder, const char *controller, bool on);
/* Whether a file that lists controllers, such as cgroup.subtree_control, has this one. */
bool cgroup_lists(const char *folder, const char *file, const char *controller);
/* These two succeed if it is so already. Processes that are left in the folder move to `refuge`. */
int cgroup_make(const char *folder);
int cgroup_remove(const char *folder, const char *refuge);
