#include "sources/perf/topdown.h"

#include "core/cpu_id.h"
#include "sources/perf/terms.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { SLOTS = 0x400, FIRST_SHARE = 0x8000, LAST_SHARE = 0x8700 };

/* Other makers use these numbers for ordinary events. */
static enum perf_role role_of(const struct perf_member *member)
{
    uint64_t config = member->attr.config;
    bool is_raw = member->pmu->kind == PMU_CORE && member->attr.type >= PERF_TYPE_RAW;
    bool is_share = config >= FIRST_SHARE && config <= LAST_SHARE && (config & 0xFF) == 0;
    if (!is_raw || !(is_share || config == SLOTS) || strcmp(cpu_id_read().vendor, "GenuineIntel") != 0)
        return PERF_PLAIN;
    return is_share ? PERF_SHARE : PERF_SLOTS;
}

/* It fills in the same reading as the member, which comes later in the group and so overwrites it. */
static struct perf_member leader_for(const struct perf_member *member)
{
    struct perf_member leader = *member;
    leader.attr.config = SLOTS;
    leader.role = PERF_SLOTS;
    return leader;
}

static int try_under_leader(const struct perf_member *member, struct perf_place place)
{
    struct perf_event_attr leader = leader_for(member).attr;
    struct perf_event_attr attr = member->attr;
    leader.disabled = 1;
    int group = perf_event_open(&leader, place.pid, place.cpu, -1);
    if (group < 0)
        return group;
    int fd = perf_event_open(&attr, place.pid, place.cpu, group);
    if (fd >= 0)
        close(fd);
    close(group);
    return fd < 0 ? fd : 0;
}

int perf_try_member(struct perf_member *member, struct perf_place place)
{
    member->role = role_of(member);
    int alone = perf_try(&member->attr, place);
    /* Where the CPU has no such thing, the kernel takes the number for an ordinary event, which stays at 0.
     */
    if (alone == 0 && member->role != PERF_PLAIN)
        return member->role == PERF_SLOTS && perf_pmu_has_event(member->pmu->name, "slots") ? 0 : -ENOENT;
    return alone == -EINVAL && member->role == PERF_SHARE ? try_under_leader(member, place) : alone;
}

static bool same_modes(const struct perf_member *a, const struct perf_member *b)
{
    return a->attr.exclude_user == b->attr.exclude_user && a->attr.exclude_kernel == b->attr.exclude_kernel;
}

size_t perf_topdown_lead(struct perf_member *members, size_t count)
{
    size_t first = count;
    size_t slots = count;
    for (size_t i = 0; i < count; i++) {
        if (members[i].role == PERF_PLAIN)
            continue;
        first = first < count ? first : i;
        /* They are all one counter, which would count in the leader's modes. */
        if (!same_modes(&members[i], &members[first]))
            return 0;
        slots = slots == count && members[i].role == PERF_SLOTS ? i : slots;
    }
    if (first == count)
        return count;
    struct perf_member leader = slots < count ? members[slots] : leader_for(&members[first]);
    memmove(members + 1, members, slots * sizeof(*members));
    members[0] = leader;
    return count + (slots == count);
}
