/* x86 registers as knobs, through /dev/cpu/N/msr or LLNL's msr_safe. Errors come from fail(). */
#pragma once

#include <stdint.h>

int msr_get(int cpu, uint32_t address, uint64_t *value);
int msr_put(int cpu, uint32_t address, uint64_t value);
/* Whether the CPU's device opens for writing. */
int msr_check(int cpu);

/* Splits a knob's address such as cpu3/0x620. Returns what follows the slash, or NULL with the error set. */
const char *msr_knob_cpu(const char *address, int *cpu);
