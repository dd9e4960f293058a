/* cpufreq's policies: sets of CPUs that share their frequency settings. */
#pragma once

#include "control/cpu/place.h"

#define NO_TURBO_FILE CPU_FOLDER "/intel_pstate/no_turbo"
#define BOOST_FILE CPU_FOLDER "/cpufreq/boost"
/* The patterns of a policy's file, for a file_knob_rules. */
#define POLICY_FILE(name) CPU_FOLDER "/cpufreq/policy[0-9]*/" name, CPU_FOLDER "/cpu[0-9]*/cpufreq/" name

struct policy {
    const char *folder;
    struct part part; /* its online CPUs */
};

struct policies {
    struct policy *items;
    size_t count;
};

enum policy_use { POLICIES_TO_READ, POLICIES_TO_WRITE };

/* At least one, or an error. To write, a part must name all of a policy's CPUs or none. */
int policies_find(struct policies *policies, const struct part *part, enum policy_use use, struct pool *pool);

const char *policy_file(const struct policy *policy, const char *name, struct pool *pool);
/* The file `name` in the folder of the file at `address`. */
const char *file_beside(const char *address, const char *name, char path[KNOB_ADDRESS_MAX]);
bool file_is_named(const char *address, const char *name);

extern const struct knob_driver knob_driver_cpu_frequency, knob_driver_cpu_turbo;
