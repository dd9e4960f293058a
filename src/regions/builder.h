/* Finds and adds the nodes of a tree. For the one thread that owns it. */
#pragma once

#include "regions/tree.h"

#include <string.h>

struct node_slot {
    uint64_t key;
    struct node *node;
};

struct builder {
    const struct layout *layout;
    int member;
    struct tree *tree;
    struct node *root;
    link_t *last_link;
    struct node_slot *slots;
    size_t slot_mask;
    char *block; /* starts with the address of the block before */
    size_t block_used;
};

/* Makes an empty tree. False if memory runs out. */
bool builder_init(struct builder *builder, const struct layout *layout, int member);
/* NULL past the limit, or if memory runs out. */
struct node *builder_add(struct builder *builder, struct node *parent, const char *name, uint64_t name_hash);
/* No more nodes will be looked for. The tree stays. */
void builder_finish(struct builder *builder);
void builder_destroy_tree(struct builder *builder);

static inline uint64_t builder_key(const struct node *parent, uint64_t name_hash)
{
    return hash_mix(name_hash, (uintptr_t)parent);
}

static inline struct node *builder_find(const struct builder *builder, const struct node *parent,
                                        const char *name, uint64_t name_hash, const void *token)
{
    uint64_t key = builder_key(parent, name_hash);
    for (size_t at = key;; at++) {
        const struct node_slot *slot = &builder->slots[at & builder->slot_mask];
        /* Its counts are on another cache line than its name. */
        __builtin_prefetch((const void *)((uintptr_t)slot->node + offsetof(struct node, clock)), 1);
        if (!slot->node || (slot->key == key && slot->node->parent == parent &&
                            (slot->node->token == token || strcmp(slot->node->name, name) == 0)))
            return slot->node;
    }
}
