#include "capture/collect.h"

#include "base/error.h"
#include "capture/allowed.h"
#include "capture/fetch.h"
#include "capture/redact.h"
#include "os/sysfs.h"

#include <ergmeter.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

struct collector {
    const struct stage *stage;
    const atomic_int *stop;
    struct tally *tally;
    struct pool pool;
    struct map done;   /* paths copied or noted, since several links can lead to one */
    struct map silent; /* folders in which a read has hung */
    struct redactor redactor;
    struct text content, notes;
    int error;
};

static bool goes_on(const struct collector *collector)
{
    return collector->error == 0 && !*collector->stop;
}

static void remember(struct collector *collector, struct map *set, const char *path)
{
    if (!map_put(set, NULL, pool_string(&collector->pool, path), collector))
        collector->error = fail_no_memory();
}

/* The path as the archive has it. */
static char *public_path(struct collector *collector, char public[PATH_MAX], const char *path)
{
    snprintf(public, PATH_MAX, "%s", path);
    redact_identifiers(&collector->redactor, public);
    return public;
}

static void leave_out(struct collector *collector, const char *path, const char *why)
{
    char public[PATH_MAX];
    if (map_get(&collector->done, NULL, path))
        return;
    remember(collector, &collector->done, path);
    collector->tally->left_out++;
    text_printable(&collector->notes, public_path(collector, public, path));
    text_printf(&collector->notes, ": %s\n", why);
}

static void note_error(struct collector *collector, const char *path, int error)
{
    if ((error == -EACCES || error == -EPERM) && !map_get(&collector->done, NULL, path))
        collector->tally->denied++;
    leave_out(collector, path,
              error == -ETIME    ? pool_printf(&collector->pool, "no answer in %d s", FETCH_PATIENCE_SECONDS)
              : error == -EBADFD ? "not a plain file"
                                 : strerror(-error));
}

static void copy_file(struct collector *collector, const char *folder, const char *path)
{
    if (map_get(&collector->done, NULL, path))
        return;
    if (map_get(&collector->silent, NULL, folder)) {
        leave_out(collector, path, "not tried, since its device gave no answer");
        return;
    }
    int result = fetch_file(&collector->content, path);
    if (result == -ETIME)
        remember(collector, &collector->silent, folder);
    if (result < 0) {
        note_error(collector, path, result);
        return;
    }
    char public[PATH_MAX];
    redact_file(&collector->redactor, path, &collector->content);
    collector->error =
        stage_file(collector->stage, public_path(collector, public, path), &collector->content);
    collector->tally->copied++;
    remember(collector, &collector->done, path);
}

/* The paths in `folder` that match the first `length` bytes of `pattern`. */
static struct names matches(struct collector *collector, struct pool *pool, const char *folder,
                            const char *pattern, size_t length)
{
    const char *word = pool_printf(pool, "%.*s", (int)length, pattern);
    struct names names = {0};
    int result = 0;
    if (strpbrk(word, "*?[(")) {
        result = sys_list(pool, &names, "%s", folder);
    } else if ((result = sys_open(O_PATH | O_NOFOLLOW, "%s/%s", folder, word)) >= 0) {
        /* Not by listing: /proc itself is outside a sysroot. */
        close(result);
        names.items = pool_copy(pool, &word, sizeof(word));
        names.count = names.items != NULL;
    }
    if (result < 0 && result != -ENOENT && result != -ENOTDIR)
        note_error(collector, folder, result);
    size_t kept = 0;
    for (size_t i = 0; i < names.count; i++)
        if (fnmatch(word, names.items[i], FNM_EXTMATCH) == 0)
            names.items[kept++] = pool_printf(pool, "%s/%s", folder, names.items[i]);
    names.count = kept;
    if (pool->failed)
        collector->error = fail_no_memory();
    return names;
}

static void copy_files(struct collector *collector, const char *folder, const char *patterns)
{
    struct pool pool = {0};
    for (const char *at = patterns; *at; at += strspn(at, " ")) {
        size_t length = strcspn(at, " ");
        struct names paths = matches(collector, &pool, folder, at, length);
        for (size_t i = 0; i < paths.count && goes_on(collector); i++)
            copy_file(collector, folder, paths.items[i]);
        at += length;
    }
    pool_free(&pool);
}

/* Stages a folder, and the link if `path` is one. Returns where it really lies, or NULL. */
static const char *enter(struct collector *collector, struct pool *pool, const char *path)
{
    const char *real = sys_resolve(pool, "%s", path);
    bool is_link = !real || strcmp(real, path) != 0;
    const char *fault = !real                                    ? "a link that leads nowhere"
                        : is_link && !starts_with(real, "/sys/") ? "a link that leads out of /sys"
                        : redact_must_omit(real)                 ? "its name may hold a serial number"
                                                                 : NULL;
    if (fault) {
        leave_out(collector, path, fault);
        return NULL;
    }
    if (!sys_exists("%s/", real))
        return NULL;
    char target[PATH_MAX];
    char link[PATH_MAX];
    collector->error = stage_folder(collector->stage, public_path(collector, target, real));
    if (is_link && collector->error == 0)
        collector->error = stage_link(collector->stage, public_path(collector, link, path), target);
    return real;
}

/* Follows a rule one component at a time, so that no link on the way is missed. */
static void follow(struct collector *collector, const struct allowed *rule)
{
    struct pool pool = {0};
    const char *at = strchrnul(rule->folder + 1, '/');
    const char *top = pool_printf(&pool, "%.*s", (int)(at - rule->folder), rule->folder);
    struct names folders = {&top, 1};
    for (size_t length; *at++; at += length) {
        struct names inner = {0};
        length = strcspn(at, "/");
        for (size_t f = 0; f < folders.count; f++) {
            struct names paths = matches(collector, &pool, folders.items[f], at, length);
            for (size_t i = 0; i < paths.count && goes_on(collector); i++) {
                const char *real = enter(collector, &pool, paths.items[i]);
                const char **items = real ? pool_grow(&pool, inner.items, inner.count, sizeof(*items)) : NULL;
                if (items) {
                    inner.items = items;
                    inner.items[inner.count++] = real;
                }
            }
        }
        folders = inner;
    }
    if (pool.failed)
        collector->error = fail_no_memory();
    for (size_t f = 0; f < folders.count && goes_on(collector); f++)
        copy_files(collector, folders.items[f], rule->files);
    pool_free(&pool);
}

static int write_notes(struct collector *collector)
{
    struct text text = {0};
    text_printf(&text, "Captured by ergmeter %s, %s, from %s.\n", erg_version(),
                geteuid() ? "as an ordinary user" : "as root",
                sysroot() ? "the files under ERGMETER_SYSROOT" : "a running machine");
    text_add(&text, "To use it, set ERGMETER_SYSROOT to this folder.\n\n");
    text_printf(&text, "Copied: %zu\nLeft out: %zu\n%s", collector->tally->copied, collector->tally->left_out,
                text_string(&collector->notes));
    bool failed =
        text.failed || collector->notes.failed || collector->pool.failed || collector->redactor.pool.failed;
    int result = failed ? fail_no_memory() : stage_file(collector->stage, "/" NOTES_FILE, &text);
    text_free(&text);
    return result;
}

int collect(const struct stage *stage, const atomic_int *stop, struct tally *tally)
{
    struct collector collector = {.stage = stage, .stop = stop, .tally = tally};
    collector.error = stage_folder(stage, "/sys");
    if (collector.error == 0)
        collector.error = stage_folder(stage, "/proc");
    for (const struct allowed *rule = allowed_files; rule->folder && goes_on(&collector); rule++)
        follow(&collector, rule);
    int result = collector.error < 0 ? collector.error : write_notes(&collector);
    text_free(&collector.content);
    text_free(&collector.notes);
    map_free(&collector.done);
    map_free(&collector.silent);
    redactor_free(&collector.redactor);
    pool_free(&collector.pool);
    return result;
}
