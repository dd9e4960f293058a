/* A program or library: for each place in its code, the function and the way to its caller. */
#pragma once

#include "profile/calls.h"
#include "profile/symbols.h"

struct site {
    struct function *function;
    Dwarf_Frame *frame; /* NULL without an unwind table */
    bool is_entry;      /* where a process starts, so that nothing called it */
    bool has_changes;
    uint64_t changes; /* the unwinder's: a bit for each register that `frame` restores */
    struct site *next;
};

/* Set the first four, and zero the rest. The file is read when it is first needed. */
struct image {
    const char *path;
    uint64_t inode;
    pid_t mapped_by;
    double mapped_at; /* seconds since 1970 */

    bool loaded;
    const char *problem; /* why it could not be read, or NULL */
    struct pool pool;
    Elf *elf, *debug;
    Dwarf *dwarf;
    Dwarf_CFI *eh_frame, *debug_frame;
    GElf_Phdr *segments;
    size_t segment_count;
    uint64_t entry;
    const int32_t *starts; /* pairs, of which the first is a function's distance from `starts_base` */
    size_t start_count;
    uint64_t starts_base;
    struct symbols symbols;
    struct map sites_by_offset;
    struct site *sites;
    struct image *next;
};

#define VDSO "[vdso]"

/* `offset` is in the file. NULL when memory runs out. */
struct site *image_site(struct image *image, uint64_t offset, struct calls *calls);
/* Whether the file has been written to since, so that a new mapping of it holds other code. */
bool image_is_stale(const struct image *image);
void image_close(struct image *image);
