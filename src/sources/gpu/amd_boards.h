/* The GPUs that the amdgpu driver has, and which of them a ROCm program sees. */
#pragma once

#include "base/pool.h"

struct amd_board {
    const char *address;
    const char *card;      /* its folder in /sys/class/drm */
    bool includes_cpu;     /* an APU: its power is the whole chip's */
    bool has_two_dies;     /* an MI250, whose dies are a board each */
    unsigned partitions;   /* how many devices ROCm makes of it */
    const char *hidden_by; /* the variable that hides it, or NULL */
};

struct amd_boards {
    struct amd_board *items; /* in the order of their addresses */
    size_t count;
};

/* HIP also obeys CUDA_VISIBLE_DEVICES, but beside NVIDIA's GPUs that is meant for them. */
struct amd_boards amd_list_boards(struct pool *pool, bool obey_cuda);
