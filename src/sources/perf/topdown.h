/*
 * Intel's top-down events from Ice Lake on. The CPU counts `slots` and keeps each topdown-* event as a share
 * of that count, so the kernel takes those only in a group that `slots` leads.
 */
#pragma once

#include "sources/perf/group.h"

/* Like perf_try, under a leader where the event needs one. Sets member->role. */
int perf_try_member(struct perf_member *member, struct perf_place place);

/*
 * Puts `slots` first if a member needs it, adding it if none is that: `members` has room for one more.
 * Returns their new number, or 0 if they cannot share a leader.
 */
size_t perf_topdown_lead(struct perf_member *members, size_t count);

/* For perf_pack: top-down events come before any formula. */
static inline uint64_t perf_member_ties(const struct perf_member *member, uint64_t formula_ties)
{
    return formula_ties << 1 | (member->role != PERF_PLAIN);
}
