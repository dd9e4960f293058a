/* Loads NVML, and lists its GPUs as CUDA would see them. */
#pragma once

#include "base/pool.h"
#include "sources/gpu/nvml_api.h"

extern struct nv_functions nv_functions;
#define NVML(function, ...) \
    (nv_functions.function ? nv_functions.function(__VA_ARGS__) : (unsigned)NV_ERROR_FUNCTION_NOT_FOUND)

struct nv_board {
    nv_device device;
    unsigned error; /* why there is no `device` */
    char address[32];
    char uuid[NV_DEVICE_UUID_V2_BUFFER_SIZE];
    char name[NV_DEVICE_NAME_V2_BUFFER_SIZE];
    bool has_mig;
    bool visible;
};

struct nv_boards {
    struct nv_board *items; /* in NVML's order, which is the PCI bus's */
    size_t count;
    bool order_unknown; /* CUDA_VISIBLE_DEVICES has indexes that only CUDA can resolve: all are `visible` */
};

/* Returns 0, -ENOENT without the library, -ENOSYS if it is too old, or an NV_ERROR. */
int nv_list_boards(struct nv_boards *boards, struct pool *pool);

/* The same in every process, unlike its index. */
static inline const char *nv_board_id(const struct nv_board *board)
{
    return *board->uuid ? board->uuid : board->address;
}

/* Once NVML has started: whether there is a driver behind it. A stand-in may also export ergmeter_stand_in.
 */
bool nv_may_be_real(void);
