/* The last to be asked for a name. Its channels are perf's, so that they share groups with the others. */
#include "base/error.h"
#include "core/catalog.h"
#include "sources/perf/libpfm.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

static bool is_missing_here(const struct catalog *catalog, const char *name)
{
    for (size_t i = 0; i < catalog->set.count; i++)
        if (catalog_is_placeholder(catalog->set.items[i]) &&
            fnmatch(catalog->set.items[i]->name, name, 0) == 0)
            return true;
    return false;
}

static int resolve(struct catalog *catalog, const char *name)
{
    if (strpbrk(name, "/*,") || is_missing_here(catalog, name))
        return -ENOENT;
    struct pool *pool = &catalog->set.pool;
    const char *translated;
    const struct channel *same;
    int result = libpfm_translate(name, &translated, pool);
    if (result == -ENOENT) {
        bool worth_saying = strchr(name, ':') || libpfm_load() < 0;
        catalog->why_unknown = worth_saying ? pool_string(pool, erg_error()) : NULL;
        return result;
    }
    if (result < 0 || catalog_find(catalog, translated, &same) < 0)
        return fail(EINVAL, "event '%s': %s", name, erg_error());
    struct channel channel = *same;
    channel.name = name;
    channel.encoding = translated;
    channel.about = pool_printf(pool, "libpfm4's name for %s", translated);
    return channel_set_put(&catalog->set, &channel) ? 0 : fail_no_memory();
}

static void discover(struct catalog *catalog)
{
    (void)catalog;
}

const struct source source_libpfm = {.name = "libpfm", .discover = discover, .resolve = resolve};
