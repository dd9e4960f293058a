/* The part of ROCm SMI that we use. The tests check every line of it against AMD's rocm_smi.h, 5 and 7. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* clang-format off */
#define RS_CONSTANTS(X) \
    X(STATUS_NOT_SUPPORTED, 2) X(STATUS_PERMISSION, 4) X(CLK_TYPE_SYS, 0) X(CLK_TYPE_MEM, 4) \
    X(TEMP_TYPE_EDGE, 0) X(TEMP_TYPE_JUNCTION, 1) X(TEMP_CURRENT, 0) X(MEM_TYPE_VRAM, 0)
/* clang-format on */

#define RS_ENUMERATOR(name, value) RS_##name = (value),
enum { RS_CONSTANTS(RS_ENUMERATOR) };

/* The test of these declarations puts AMD's types in their place, to compare the functions. */
#ifndef RS_TYPE
#define RS_TYPE(ours, theirs) ours
#endif

/* ROCm 6 changed it, and added rsmi_dev_power_get. */
union rs_frequencies {
    struct rs_frequencies_5 {
        uint32_t count, current;
        uint64_t hertz[32];
    } before_6;
    struct rs_frequencies_6 {
        bool has_deep_sleep;
        uint32_t count, current;
        uint64_t hertz[33];
    } since_6;
};

/* X(member, symbol, whether it may be missing, parameters). Each returns 0 or an RS_STATUS. */
/* clang-format off */
#define RS_FUNCTIONS(X) \
    X(init, rsmi_init, false, uint64_t) \
    X(count, rsmi_num_monitor_devices, false, uint32_t *) \
    X(pci, rsmi_dev_pci_id_get, false, uint32_t, uint64_t *) \
    X(energy, rsmi_dev_energy_count_get, true, uint32_t, uint64_t *, float *, uint64_t *) \
    X(mean_power, rsmi_dev_power_ave_get, true, uint32_t, uint32_t, uint64_t *) \
    X(power_limit, rsmi_dev_power_cap_get, true, uint32_t, uint32_t, uint64_t *) \
    X(temperature, rsmi_dev_temp_metric_get, true, uint32_t, uint32_t, unsigned, int64_t *) \
    X(clock, rsmi_dev_gpu_clk_freq_get, true, uint32_t, unsigned, RS_TYPE(union rs_frequencies, rsmi_frequencies_t) *) \
    X(busy, rsmi_dev_busy_percent_get, true, uint32_t, uint32_t *) \
    X(memory_busy, rsmi_dev_memory_busy_percent_get, true, uint32_t, uint32_t *) \
    X(memory_used, rsmi_dev_memory_usage_get, true, uint32_t, unsigned, uint64_t *)
#define RS_FUNCTIONS_SINCE_6(X) \
    X(power, rsmi_dev_power_get, true, uint32_t, uint64_t *, unsigned *)
/* clang-format on */

#define RS_MEMBER(member, symbol, optional, ...) unsigned (*(member))(__VA_ARGS__);
struct rs_functions {
    RS_FUNCTIONS(RS_MEMBER)
    RS_FUNCTIONS_SINCE_6(RS_MEMBER)
};
