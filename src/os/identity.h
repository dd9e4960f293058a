/* Telling one boot, process or user from another. */
#pragma once

#include "base/pool.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { BOOT_NAME_MAX = 64 };

/* The kernel's boot id, or the sysroot's if it has one. Returns 0, or an error from fail(). */
int boot_name(char name[BOOT_NAME_MAX]);

struct process_identity {
    pid_t pid;
    uint64_t start, id_space;
};

struct process_identity process_identity_own(void);
/* False also where that cannot be known, as in another container. */
bool process_has_ended(const struct process_identity *process);

/* From /etc/passwd, or the number: a static program cannot ask the name services. */
const char *user_name(struct pool *pool, uid_t user);
