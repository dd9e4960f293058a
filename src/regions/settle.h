/*
 * Passes what the ledgers have credited to a thread's seat on to its regions, by the time that each was open.
 * The caller holds tree->settling.
 */
#pragma once

#include "regions/tree.h"

/* The nodes that may have time which a ledger has not paid for. There is room for all of the tree's. */
struct unsettled {
    struct node **nodes;
    size_t count;
};

/* Marks the seat's earlier credit as someone else's. */
void settle_begin(const struct layout *layout, struct tree *tree);

/*
 * For the tree's own thread: visits only the nodes in the ledger's list of unsettled ones, and takes closed
 * ones off it. False if the ledger was being written.
 */
bool settle_listed(const struct layout *layout, struct tree *tree, size_t ledger, struct unsettled *list);

/* For anyone else. */
void settle_nodes(const struct layout *layout, struct tree *tree, struct node *const *nodes, size_t count);

/* Up to when the tree's open regions count: `now`, or its thread's death. */
uint64_t tree_horizon(const struct layout *layout, const struct tree *tree, uint64_t now);
