#include "profile/spaces.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>

struct space *spaces_find(struct spaces *spaces, pid_t pid)
{
    const void *key = (const void *)(uintptr_t)pid;
    struct space *space = map_get(&spaces->by_pid, key, "");
    if (space || !(space = pool_alloc(&spaces->calls->pool, sizeof(*space))))
        return space;
    *space = (struct space){
        .label = calls_label(spaces->calls, "[unknown]"), .threads = 1, .jit.pid = pid, .next = spaces->all};
    spaces->calls->pool.failed |= !map_put(&spaces->by_pid, key, "", space);
    return spaces->all = space;
}

static void empty(struct spaces *spaces, struct space *space)
{
    jit_finish(&space->jit, spaces->started, spaces->calls);
    free(space->mappings);
    space->mappings = NULL;
    space->count = 0;
}

static struct mapping *new_mappings(struct spaces *spaces, size_t count)
{
    struct mapping *mappings = calloc(count, sizeof(*mappings));
    spaces->calls->pool.failed |= !mappings;
    return mappings;
}

void space_fork(struct spaces *spaces, struct space *child, const struct space *parent)
{
    if (!child || !parent)
        return;
    if (child == parent) {
        child->threads++;
        return;
    }
    empty(spaces, child);
    child->label = parent->label;
    child->threads = 1;
    child->was_sampled = false;
    if (parent->count && (child->mappings = new_mappings(spaces, parent->count))) {
        child->count = parent->count;
        memcpy(child->mappings, parent->mappings, parent->count * sizeof(struct mapping));
    }
}

void space_exec(struct spaces *spaces, struct space *space, const char *name)
{
    if (!space)
        return;
    empty(spaces, space);
    space->label = calls_label(spaces->calls, name);
    space->threads = 1;
    space->was_sampled = false;
}

static void note_unsampled(struct spaces *spaces, struct function *program)
{
    if (!program || program->unsampled_runs++)
        return;
    struct function **grown = pool_grow(&spaces->calls->pool, spaces->unsampled, spaces->unsampled_count,
                                        sizeof(struct function *));
    if (!grown)
        return;
    spaces->unsampled = grown;
    grown[spaces->unsampled_count++] = program;
}

void space_end_thread(struct spaces *spaces, struct space *space)
{
    if (!space || !space->threads || --space->threads)
        return;
    if (!space->was_sampled)
        note_unsampled(spaces, space->label);
    empty(spaces, space);
}

static struct image *find_image(struct spaces *spaces, pid_t pid, const struct mapped_file *file)
{
    /* A 32-bit process has another vdso than this one. */
    bool is_vdso = strcmp(file->path, VDSO) == 0 && file->start > UINT32_MAX;
    bool is_memory = !starts_with(file->path, "/") || starts_with(file->path, "//anon") ||
                     starts_with(file->path, "/memfd:") || starts_with(file->path, "/dev/zero") ||
                     starts_with(file->path, "/anon_hugepage") || starts_with(file->path, "/SYSV");
    if (is_memory && !is_vdso)
        return NULL;
    struct pool *pool = &spaces->calls->pool;
    struct text key = {0};
    text_printf(&key, "%" PRIx64 " %" PRIx64 " %s", file->inode, file->generation, file->path);
    struct image *image = map_get(&spaces->images_by_name, NULL, text_string(&key));
    if ((!image || image_is_stale(image)) && (image = pool_alloc(pool, sizeof(*image)))) {
        *image = (struct image){.path = pool_string(pool, file->path),
                                .inode = file->inode,
                                .mapped_by = pid,
                                .mapped_at = file->time,
                                .next = spaces->images};
        spaces->images = image;
        pool->failed |= !map_put(&spaces->images_by_name, NULL, pool_string(pool, text_string(&key)), image);
    }
    text_free(&key);
    return image;
}

/* The kernel tells of no unmapping, only of what comes in its place. */
void space_map(struct spaces *spaces, struct space *space, const struct mapped_file *file)
{
    struct mapping *kept = space ? new_mappings(spaces, space->count + 2) : NULL;
    if (!kept)
        return;
    struct mapping added = {file->start, file->start + file->length, file->offset,
                            find_image(spaces, space->jit.pid, file)};
    size_t count = 0;
    for (size_t i = 0; i < space->count && space->mappings[i].start < added.start; i++) {
        kept[count] = space->mappings[i];
        if (kept[count].end > added.start)
            kept[count].end = added.start;
        count++;
    }
    kept[count++] = added;
    for (size_t i = 0; i < space->count; i++) {
        struct mapping old = space->mappings[i];
        uint64_t covered = old.start < added.end ? added.end - old.start : 0;
        if (old.end > added.end)
            kept[count++] = (struct mapping){old.start + covered, old.end, old.offset + covered, old.image};
    }
    free(space->mappings);
    space->mappings = kept;
    space->count = count;
}

const struct mapping *space_mapping_at(const struct space *space, uint64_t address)
{
    for (size_t low = 0, high = space->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (address < space->mappings[middle].start)
            high = middle;
        else if (address >= space->mappings[middle].end)
            low = middle + 1;
        else
            return &space->mappings[middle];
    }
    return NULL;
}

void spaces_close(struct spaces *spaces)
{
    for (; spaces->all; spaces->all = spaces->all->next)
        empty(spaces, spaces->all);
    for (; spaces->images; spaces->images = spaces->images->next)
        image_close(spaces->images);
    map_free(&spaces->by_pid);
    map_free(&spaces->images_by_name);
}
