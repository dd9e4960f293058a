/* Looks after the other processes on a board: copies their regions, and clears up after those that are gone.
 */
#pragma once

#include "regions/snapshot.h"

enum sweep_reach {
    SWEEP_CUT_OFF, /* those that have ended without their exit handlers */
    SWEEP_ENDED,   /* all that have ended */
    SWEEP_ALL,     /* running ones too */
};

typedef void snapshot_taker(void *context, const struct snapshot *snapshot);

/*
 * `self` is the caller's member, or -1. A process that has ended is given once, to one sweeper. One whose
 * trees are not all on the board is never given: it writes its own file.
 */
void sweep_members(const struct layout *layout, int self, enum sweep_reach reach, snapshot_taker *take,
                   void *context);

/* For a process that is known to have lived until just now. */
void sweep_vouch(struct board *board, pid_t pid);
