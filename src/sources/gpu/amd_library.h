/* One of AMD's two libraries for GPUs. */
#pragma once

#include "sources/gpu/gpu.h"

enum { AMD_MOST_DEVICES = 128 };

struct amd_library {
    /* Loads it, and gives each device's PCI id: the domain from bit 32 up, and bus, device and function below
     * bit 16. Returns how many there are. */
    size_t (*start)(uint64_t ids[AMD_MOST_DEVICES]);
    /* As in gpu_driver. */
    int (*read)(size_t index, enum gpu_quantity quantity, struct reading *reading);
    /* For one count of the energy counter; 0 if there is none. */
    double (*joules_per_count)(size_t index);
};

extern const struct amd_library rocm_smi, amd_smi;
