#include "capture/allowed.h"

#include "core/topology.h"

#define EACH_CPU CPU_FOLDER "/cpu[0-9]*"
#define PMUS "/sys/bus/event_source/devices/*"
#define HWMON "/sys/class/hwmon/hwmon*"
#define GPUS "/sys/class/drm/card+([0-9])"

#define CPUFREQ_FILES                                                                                     \
    "affected_cpus related_cpus freqdomain_cpus cpuinfo_* scaling_* base_frequency bios_limit boost cpb " \
    "energy_performance_* amd_pstate_*"

/* Endings are spelled out, because power1_serial_number lies among these. */
#define SENSOR_FILES                                                                                   \
    "name update_interval @(temp|in|curr|power|energy|fan|freq)+([0-9])_@(input|label|enable|min|max|" \
    "crit|emergency|offset|rated_max|max_interval|average|average_interval|average_interval_m??|cap|"  \
    "cap_min|cap_max|cap_default|accuracy|is_battery|oem_info) pwm[0-9] pwm[0-9]_@(enable|min|max) "   \
    "shunt[0-9]_resistor"

const struct allowed allowed_files[] = {
    {"/proc", "cpuinfo stat diskstats"},
    {"/proc/sys/kernel", "osrelease perf_event_* perf_user_access perf_cpu_time_max_percent nmi_watchdog "
                         "kptr_restrict randomize_va_space numa_balancing"},
    {"/sys/kernel/mm/transparent_hugepage", "enabled"},

    {CPU_FOLDER, "online offline present possible isolated nohz_full kernel_max"},
    {CPU_FOLDER "/smt", "active control"},
    {EACH_CPU, "online cpu_capacity"},
    /* Not ppin, the processor's serial number. */
    {EACH_CPU "/topology", "@(physical_package|die|cluster|core)_id *_siblings?(_list) *_cpus?(_list)"},
    {EACH_CPU "/cache/index[0-9]*", "id level type size coherency_line_size number_of_sets "
                                    "ways_of_associativity shared_cpu_list shared_cpu_map"},
    {EACH_CPU "/regs/identification", "midr_el1"},
    {"/sys/devices/@(cpu_core|cpu_atom|cpu_lowpower)", "cpus"},
    {NODE_FOLDER, "online possible has_cpu has_memory"},
    {NODE_FOLDER "/node[0-9]*", "cpulist cpumap distance"},
    {"/sys/devices/system/clocksource/clocksource0", "current_clocksource available_clocksource"},

    {CPU_FOLDER "/cpufreq", "boost"},
    {CPU_FOLDER "/cpufreq/policy[0-9]*", CPUFREQ_FILES},
    {EACH_CPU "/cpufreq", CPUFREQ_FILES},
    {EACH_CPU "/cpufreq/stats", "time_in_state total_trans"},
    {EACH_CPU "/power", "energy_perf_bias pm_qos_resume_latency_us"},
    {EACH_CPU "/thermal_throttle", "*_throttle_count"},
    {CPU_FOLDER "/@(intel|amd)_pstate", "status no_turbo m??_perf_pct hwp_dynamic_boost prefcore"},
    {CPU_FOLDER "/intel_uncore_frequency/*", "*_khz @(package|die|domain|fabric_cluster)_id elc_*"},
    {CPU_FOLDER "/cpuidle", "current_* available_governors low_power_idle_*"},
    {EACH_CPU "/cpuidle/state[0-9]*", "name desc disable latency residency time usage"},

    {"/sys/class/powercap/*", "name enabled energy_uj power_uw max_*_range_u? constraint_[0-9]*"},
    {"/sys/cray/pm_counters", "*energy *power *power_cap *_temp freshness generation raw_scan_hz version"},
    {HWMON, SENSOR_FILES},
    {HWMON "/device", SENSOR_FILES},
    {HWMON "/device/@(driver|subsystem)", ""},
    {"/sys/bus/iio/devices/iio:device[0-9]*", "name rail_name_[0-9] in_power[0-9]_input"},
    {"/sys/class/thermal/thermal_zone[0-9]*", "type temp mode policy trip_point_*_@(type|temp)"},
    {"/sys/class/thermal/thermal_zone[0-9]*/device", "description"},
    {"/sys/class/thermal/cooling_device[0-9]*", "type cur_state max_state"},

    {PMUS, "type cpus cpumask rdpmc perf_event_mux_interval_ms"},
    {PMUS "/@(format|events|caps)", "*"},

    {GPUS, "gt_*_freq_mhz"},
    {GPUS "/device", "uevent vendor device class numa_node power_state gpu_busy_percent mem_busy_percent "
                     "mem_info_*_@(total|used) power_dpm_force_performance_level pp_dpm_* pp_od_clk_voltage "
                     "pp_power_profile_mode"},
    {GPUS "/device/driver", ""},
    {GPUS "/device/power", "runtime_status"},
    {GPUS "/device/hwmon/hwmon[0-9]*", SENSOR_FILES},
    {GPUS "/device/tile[0-9]*/gt[0-9]*/freq[0-9]*", "*_freq"},
    {GPUS "/device/tile[0-9]*/gt[0-9]*/gtidle", "name idle_residency_ms idle_status"},

    /* What tells a virtual machine. */
    {"/sys/class/dmi/id", "sys_vendor"},
    {"/sys/hypervisor", "type"},
    {"/sys/firmware/qemu_fw_cfg", ""},
    {0},
};
