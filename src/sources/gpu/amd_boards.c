#include "sources/gpu/amd_boards.h"

#include "os/sysfs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CARDS "/sys/class/drm"
#define NODES "/sys/class/kfd/kfd/topology/nodes"

/* A device as ROCm counts them. */
struct agent {
    struct amd_board *board;
    char uuid[24];
};

struct agents {
    struct agent *items;
    size_t count;
};

static bool is_apu(const char *card)
{
    enum { FORMAT_AT = 2, FIRST_APU_FORMAT = 2 };
    unsigned char header[4] = {0};
    int fd = sys_open(O_RDONLY, CARDS "/%s/device/gpu_metrics", card);
    if (fd < 0)
        return false;
    bool apu = read(fd, header, sizeof(header)) > FORMAT_AT && header[FORMAT_AT] >= FIRST_APU_FORMAT;
    close(fd);
    return apu;
}

/* NULL unless it is an AMD card. Connectors are listed beside the cards, as card0-DP-1. */
static const char *address_of(const char *card, struct pool *pool)
{
    char vendor[16];
    if (!starts_with(card, "card") || strchr(card, '-') ||
        sys_read_text(vendor, sizeof(vendor), CARDS "/%s/device/vendor", card) < 0 ||
        strcmp(vendor, "0x1002") != 0)
        return NULL;
    const char *path = sys_resolve(pool, CARDS "/%s/device", card);
    if (path && strchr(path, ':'))
        return strrchr(path, '/') + 1;
    /* A copy of sysfs may have a folder in place of the link. */
    char uevent[512];
    sys_read_text(uevent, sizeof(uevent), CARDS "/%s/device/uevent", card);
    const char *slot = strstr(uevent, "PCI_SLOT_NAME=");
    slot = slot ? strchr(slot, '=') + 1 : NULL;
    return slot ? pool_printf(pool, "%.*s", (int)strcspn(slot, "\n"), slot) : NULL;
}

static struct amd_board describe(const char *card, const char *address)
{
    static const char MI300A[] = "0x74a0";
    char id[16];
    sys_read_text(id, sizeof(id), CARDS "/%s/device/device", card);
    return (struct amd_board){.address = address,
                              .card = card,
                              .includes_cpu = strcmp(id, MI300A) == 0 || is_apu(card),
                              .has_two_dies = strcmp(id, "0x7408") == 0 || strcmp(id, "0x740c") == 0};
}

static uint64_t property(const char *properties, const char *key)
{
    const char *at = strstr(properties, key);
    return at ? strtoull(at + strlen(key), NULL, 10) : 0;
}

/* The kernel refuses the nodes that a job may not use, and so ROCm does not count them. */
static struct agent read_node(const struct amd_boards *boards, const char *node)
{
    struct agent agent = {0};
    char properties[2048];
    if (sys_read_text(properties, sizeof(properties), NODES "/%s/properties", node) < 0 ||
        !property(properties, "simd_count "))
        return agent;
    /* Partitions of one board differ in the function's bits. */
    uint64_t location = property(properties, "location_id ");
    char slot[48];
    snprintf(slot, sizeof(slot), "%04" PRIx64 ":%02" PRIx64 ":%02" PRIx64 ".",
             property(properties, "\ndomain "), location >> 8 & 0xFF, location >> 3 & 0x1F);
    for (size_t i = 0; !agent.board && i < boards->count; i++)
        if (starts_with(boards->items[i].address, slot))
            agent.board = &boards->items[i];
    snprintf(agent.uuid, sizeof(agent.uuid), "GPU-%016" PRIx64, property(properties, "unique_id "));
    return agent;
}

/* In ROCm's order, which need not be the bus's. */
static struct agents list_agents(const struct amd_boards *boards, struct pool *pool)
{
    struct names nodes;
    sys_list(pool, &nodes, NODES);
    struct agents agents = {pool_alloc(pool, (nodes.count + boards->count) * sizeof(struct agent)), 0};
    for (size_t i = 0; agents.items && i < nodes.count; i++) {
        struct agent agent = read_node(boards, nodes.items[i]);
        if (agent.board) {
            agent.board->partitions++;
            agents.items[agents.count++] = agent;
        }
    }
    for (size_t i = 0; agents.items && !nodes.count && i < boards->count; i++)
        agents.items[agents.count++].board = &boards->items[i];
    return agents;
}

/* NULL unless the entry is an index, or the start of exactly one UUID. */
static struct agent *find_agent(const struct agents *agents, const char *entry)
{
    entry += strspn(entry, " ");
    size_t length = strcspn(entry, ", ");
    if (length && strspn(entry, "0123456789") == length) {
        size_t index = strtoul(entry, NULL, 10);
        return index < agents->count ? &agents->items[index] : NULL;
    }
    struct agent *found = NULL;
    size_t matches = 0;
    for (size_t i = 0; length > strlen("GPU-") && i < agents->count; i++) {
        if (strncasecmp(agents->items[i].uuid, entry, length) == 0) {
            found = &agents->items[i];
            matches++;
        }
    }
    return matches == 1 ? found : NULL;
}

/* Keeps those that the variable lists, in its order. An invalid or repeated entry ends the list. */
static void filter(struct amd_boards *boards, struct agents *agents, const char *variable, struct pool *pool)
{
    const char *list = getenv(variable);
    struct agents kept = {list ? pool_alloc(pool, agents->count * sizeof(struct agent)) : NULL, 0};
    if (!list)
        return;
    for (size_t i = 0; i < boards->count; i++)
        boards->items[i].hidden_by = boards->items[i].hidden_by ? boards->items[i].hidden_by : variable;
    for (const char *entry = list; kept.items && entry;
         entry = strchr(entry, ',') ? strchr(entry, ',') + 1 : NULL) {
        struct agent *agent = find_agent(agents, entry);
        if (!agent || !agent->board)
            break;
        agent->board->hidden_by = NULL;
        kept.items[kept.count++] = *agent;
        agent->board = NULL;
    }
    *agents = kept;
}

struct amd_boards amd_list_boards(struct pool *pool, bool obey_cuda)
{
    struct names entries;
    sys_list(pool, &entries, CARDS);
    struct amd_boards boards = {pool_alloc(pool, entries.count * sizeof(struct amd_board)), 0};
    for (size_t i = 0; boards.items && i < entries.count; i++) {
        const char *address = address_of(entries.items[i], pool);
        if (!address)
            continue;
        size_t at = boards.count++;
        for (; at > 0 && strcmp(boards.items[at - 1].address, address) > 0; at--)
            boards.items[at] = boards.items[at - 1];
        boards.items[at] = describe(entries.items[i], address);
    }
    if (boards.count) {
        struct agents agents = list_agents(&boards, pool);
        filter(&boards, &agents, "ROCR_VISIBLE_DEVICES", pool);
        bool by_cuda = obey_cuda && !getenv("HIP_VISIBLE_DEVICES");
        filter(&boards, &agents, by_cuda ? "CUDA_VISIBLE_DEVICES" : "HIP_VISIBLE_DEVICES", pool);
    }
    return boards;
}
