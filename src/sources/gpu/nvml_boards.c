#include "sources/gpu/nvml_boards.h"

#include "base/text.h"
#include "os/library.h"
#include "os/sysfs.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct nv_functions nv_functions;
static int start_result;

static const char LIBRARY[] = "libnvidia-ml.so.1";

/* These are never under the sysroot. */
static bool has_device_file(void)
{
    return sys_exists("/dev/nvidiactl") || sys_exists("/dev/dxg") || sys_exists("/dev/nvmap");
}

/* Searching for a library that is not there takes some forty failed opens, a tenth of a short run. */
static bool may_be_installed(void)
{
    return has_device_file() || sys_exists("/usr/bin/nvidia-smi") || sysroot() ||
           secure_getenv("LD_LIBRARY_PATH");
}

bool nv_may_be_real(void)
{
    static const struct library_symbol mark = {"ergmeter_stand_in", 0, true};
    void *found = NULL;
    return has_device_file() && (library_load(LIBRARY, &mark, 1, (void *)&found) < 0 || !found);
}

/* It is never shut down: the program may use NVML too, and each start takes long. */
static void start(void)
{
#define SYMBOL(member, symbol, optional, ...) {#symbol, offsetof(struct nv_functions, member), optional},
    static const struct library_symbol symbols[] = {NV_FUNCTIONS(SYMBOL)};
    start_result =
        !may_be_installed() ? -ENOENT : library_load(LIBRARY, symbols, COUNT_OF(symbols), &nv_functions);
    if (start_result == 0)
        start_result = (int)nv_functions.init();
}

static void describe(struct nv_board *board, unsigned index)
{
    snprintf(board->address, sizeof(board->address), "nvml:%u", index);
    board->error = NVML(handle, index, &board->device);
    if (board->error)
        return;
    struct nv_pci pci;
    if (NVML(pci, board->device, &pci) == 0)
        snprintf(board->address, sizeof(board->address), "%04x:%02x:%02x.0", pci.domain, pci.bus, pci.device);
    if (NVML(uuid, board->device, board->uuid, sizeof(board->uuid)) != 0)
        *board->uuid = '\0';
    if (NVML(name, board->device, board->name, sizeof(board->name)) != 0)
        *board->name = '\0';
    unsigned mode;
    unsigned pending;
    board->has_mig = NVML(mig_mode, board->device, &mode, &pending) == 0 && mode == NV_DEVICE_MIG_ENABLE;
}

static bool uuid_starts_with(const char *uuid, const char *prefix, size_t length)
{
    /* CUDA does not tell GPU- from MIG-, and ignores what follows a whole UUID. */
    size_t skip = strlen("GPU-");
    length = length < strlen(uuid) ? length : strlen(uuid);
    return length > skip && strncasecmp(uuid + skip, prefix + skip, length - skip) == 0;
}

static bool has_instance(const struct nv_board *board, const char *entry, size_t length)
{
    unsigned count;
    if (!board->has_mig || NVML(mig_count, board->device, &count) != 0)
        return false;
    for (unsigned i = 0; i < count; i++) {
        nv_device instance;
        char uuid[NV_DEVICE_UUID_V2_BUFFER_SIZE];
        if (NVML(mig_handle, board->device, i, &instance) == 0 &&
            NVML(uuid, instance, uuid, sizeof(uuid)) == 0 && uuid_starts_with(uuid, entry, length))
            return true;
    }
    return false;
}

static bool has_uuid(const struct nv_board *board, const char *entry)
{
    /* The older name of an instance is MIG-GPU-<the board's UUID>/<instance>/<instance>. */
    if (starts_with(entry, "MIG-GPU-"))
        return uuid_starts_with(board->uuid, entry + strlen("MIG-"), strcspn(entry, "/,") - strlen("MIG-"));
    size_t length = strcspn(entry, ", ");
    return uuid_starts_with(board->uuid, entry, length) || has_instance(board, entry, length);
}

static bool is_uuid(const char *entry)
{
    return starts_with(entry, "GPU-") || starts_with(entry, "MIG-");
}

/* NULL unless exactly one matches. */
static struct nv_board *board_by_uuid(const struct nv_boards *boards, const char *entry)
{
    struct nv_board *found = NULL;
    size_t matches = 0;
    for (size_t i = 0; is_uuid(entry) && i < boards->count; i++) {
        if (has_uuid(&boards->items[i], entry)) {
            found = &boards->items[i];
            matches++;
        }
    }
    return matches == 1 ? found : NULL;
}

/* CUDA does not count the GPUs that a container or a job may not open. */
static struct nv_board *board_by_index(const struct nv_boards *boards, const char *entry)
{
    char *end;
    long index = strtol(entry, &end, 10);
    for (size_t i = 0; end != entry && index >= 0 && i < boards->count; i++)
        if (boards->items[i].error != NV_ERROR_NO_PERMISSION && index-- == 0)
            return &boards->items[i];
    return NULL;
}

/* By default CUDA puts the fastest model first, by a rule of its own, and like models in the bus's order. */
static bool cuda_follows_the_bus(const struct nv_boards *boards)
{
    const char *order = getenv("CUDA_DEVICE_ORDER");
    const char *model = NULL;
    bool alike = true;
    for (size_t i = 0; i < boards->count; i++) {
        if (boards->items[i].error)
            continue;
        alike &= !model || strcmp(model, boards->items[i].name) == 0;
        model = boards->items[i].name;
    }
    return alike || (order && strcmp(order, "PCI_BUS_ID") == 0);
}

static void set_all_visible(struct nv_boards *boards, bool visible)
{
    for (size_t i = 0; i < boards->count; i++)
        boards->items[i].visible = visible;
}

/* As in CUDA, the first entry sets the form, an invalid one ends the list, and a repeated one voids it. */
static void choose_visible(struct nv_boards *boards, const char *list)
{
    bool by_uuid = is_uuid(list);
    size_t chosen = 0;
    for (const char *entry = list; entry; entry = strchr(entry, ',') ? strchr(entry, ',') + 1 : NULL) {
        struct nv_board *board = by_uuid ? board_by_uuid(boards, entry) : board_by_index(boards, entry);
        if (!board)
            break;
        if (board->visible && !starts_with(entry, "MIG-")) {
            set_all_visible(boards, false);
            return;
        }
        board->visible = true;
        chosen++;
    }
    boards->order_unknown = !by_uuid && chosen > 0 && chosen < boards->count && !cuda_follows_the_bus(boards);
    if (boards->order_unknown)
        set_all_visible(boards, true);
}

int nv_list_boards(struct nv_boards *boards, struct pool *pool)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    *boards = (struct nv_boards){0};
    unsigned count = 0;
    int result = start_result ? start_result : (int)NVML(count, &count);
    if (result)
        return result;
    boards->items = pool_alloc(pool, count * sizeof(struct nv_board));
    if (!boards->items)
        return 0;
    for (; boards->count < count; boards->count++)
        describe(&boards->items[boards->count], (unsigned)boards->count);
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    if (list)
        choose_visible(boards, list);
    else
        set_all_visible(boards, true);
    return 0;
}
