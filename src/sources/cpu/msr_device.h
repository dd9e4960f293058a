/* Reading x86 registers through /dev/cpu/N/msr, or LLNL's msr_safe. */
#pragma once

#include "base/pool.h"
#include "os/kept_file.h"

#define MSR_FOLDER "/dev/cpu"

/* "msr" or "msr_safe", whichever opens first. Otherwise NULL, and `*error` is ENOENT if neither exists. */
const char *msr_device_find(int *error);

/* These return 0 or a negative errno. */
int msr_read(int fd, uint32_t address, uint64_t *value);
int msr_read_once(const char *device, int cpu, uint32_t address, uint64_t *value);

/* For a file in a kept_folder of MSR_FOLDER. */
struct kept_file msr_file(const char *device, int cpu, struct pool *pool);

const char *msr_why_unreadable(uint32_t address, int cpu, int error, struct pool *pool);
/* NULL if nothing would help. */
const char *msr_fix(uint32_t address, int error, struct pool *pool);
