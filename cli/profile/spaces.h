/* What code each living process has mapped where, kept up from the kernel's records. */
#pragma once

#include "profile/image.h"
#include "profile/jit.h"

struct mapping {
    uint64_t start, end, offset;
    struct image *image; /* NULL for code that is in no file */
};

struct space {
    struct function *label;
    size_t threads;
    struct mapping *mappings; /* in order, and apart */
    size_t count;
    struct jit jit;
    struct space *next;
    bool was_sampled;
};

/* Set the first two, and zero the rest. */
struct spaces {
    struct calls *calls;
    double started; /* seconds since 1970 */
    struct map by_pid, images_by_name;
    struct space *all;
    struct image *images;
    struct function **unsampled; /* programs of which a process ended without a sample */
    size_t unsampled_count;
};

struct mapped_file {
    uint64_t start, length, offset, inode, generation;
    const char *path;
    double time; /* seconds since 1970 */
};

/* Makes one if there is none. NULL when memory runs out; the functions below accept that. */
struct space *spaces_find(struct spaces *spaces, pid_t pid);
void space_fork(struct spaces *spaces, struct space *child, const struct space *parent);
void space_exec(struct spaces *spaces, struct space *space, const char *name);
void space_map(struct spaces *spaces, struct space *space, const struct mapped_file *file);
void space_end_thread(struct spaces *spaces, struct space *space);
const struct mapping *space_mapping_at(const struct space *space, uint64_t address);

/* Also gives compiled-at-run-time code its names. */
void spaces_close(struct spaces *spaces);
