#include "control/gpu/targets.h"

#include "base/error.h"
#include "sources/gpu/amd_boards.h"
#include "sources/gpu/nvml_boards.h"

#include <errno.h>

struct finder {
    struct gpu_targets *targets;
    const struct cpu_list *named; /* NULL for all */
    struct pool *pool;
};

static bool is_wanted(const struct finder *finder, int number)
{
    return !finder->named || cpu_list_has(finder->named, number);
}

static int add(const struct finder *finder, struct gpu_target target, const char *hidden_by)
{
    if (hidden_by && finder->named)
        return fail(EPERM, "%s hides GPU %d; unset %s", hidden_by, target.number, hidden_by);
    if (hidden_by)
        return 0;
    struct gpu_targets *targets = finder->targets;
    targets->items = pool_grow(finder->pool, targets->items, targets->count, sizeof(target));
    if (!targets->items)
        return fail_no_memory();
    targets->items[targets->count++] = target;
    return 0;
}

static int add_nvidia(const struct finder *finder, const struct nv_boards *boards, int number)
{
    const struct nv_board *board = &boards->items[number];
    if (boards->order_unknown)
        return fail(EINVAL, "only CUDA knows which of these unlike GPUs CUDA_VISIBLE_DEVICES means; "
                            "set CUDA_DEVICE_ORDER=PCI_BUS_ID, or put UUIDs in CUDA_VISIBLE_DEVICES");
    /* A job's cgroup hides the other jobs' GPUs in this way. */
    if (board->error == NV_ERROR_NO_PERMISSION)
        return finder->named ? fail(EACCES, "this user may not open GPU %d; allow /dev/nvidia*", number) : 0;
    if (board->error && board->visible)
        return fail(ENODEV, "the driver cannot reach GPU %d; reset the GPU, or reboot", number);
    return add(finder, (struct gpu_target){number, &gpu_maker_nvidia, nv_board_id(board)},
               board->visible ? NULL : "CUDA_VISIBLE_DEVICES");
}

int gpu_targets_find(struct gpu_targets *targets, const struct part *part, struct pool *pool)
{
    *targets = (struct gpu_targets){0};
    struct finder finder = {targets, cpu_list_count(&part->numbers) ? &part->numbers : NULL, pool};
    struct nv_boards nvidia;
    int started = nv_list_boards(&nvidia, pool);
    struct amd_boards amd = amd_list_boards(pool, nvidia.count == 0);
    int count = (int)(nvidia.count + amd.count);
    if (count == 0 && started != 0 && started != -ENOENT)
        return fail(ENODEV, "NVML did not start (error %d); see `ergmeter doctor`", started);
    if (count == 0)
        return fail(
            ENODEV,
            "no GPU of NVIDIA's or AMD's was found; install its driver, or pass the GPU into the container");
    int beyond = finder.named ? cpu_list_next(finder.named, count - 1) : -1;
    if (beyond >= 0)
        return fail(ENODEV, "there is no GPU %d of NVIDIA's or AMD's: the last is %d", beyond, count - 1);

    int result = 0;
    for (int number = 0; result == 0 && number < (int)nvidia.count; number++)
        if (is_wanted(&finder, number))
            result = add_nvidia(&finder, &nvidia, number);
    for (size_t i = 0; result == 0 && i < amd.count; i++) {
        struct gpu_target target = {(int)(nvidia.count + i), &gpu_maker_amd, amd.items[i].address};
        if (is_wanted(&finder, target.number))
            result = add(&finder, target, amd.items[i].hidden_by);
    }
    if (result == 0 && targets->count == 0)
        return fail(ENODEV, "every GPU is hidden from this process; unset the *_VISIBLE_DEVICES variables");
    return result;
}
