#include "support/pmu_tree.h"

#include "sources/perf/pmu.h"

#include <ftw.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <cmocka.h>

static struct catalog catalog;

int pmu_tree_create(void **state)
{
    (void)state;
    char root[] = "/tmp/ergmeter-pmus-XXXXXX";
    return mkdtemp(root) ? setenv("ERGMETER_SYSROOT", root, 1) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int pmu_tree_remove(void **state)
{
    (void)state;
    catalog_free(&catalog);
    int result = nftw(sysroot(), remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    unsetenv("ERGMETER_SYSROOT");
    return result;
}

void pmu_tree_write(const char *path, const char *format, ...)
{
    char full[512];
    snprintf(full, sizeof(full), "%s%s%s", sysroot(), path[0] == '/' ? "" : PMU_FOLDER "/", path);
    for (char *slash = full; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(full, 0755);
        *slash = '/';
    }
    FILE *file = fopen(full, "w");
    assert_non_null(file);
    va_list arguments;
    va_start(arguments, format);
    fprintf(file, "%s\n", pool_vprintf(&catalog.set.pool, format, arguments));
    va_end(arguments);
    fclose(file);
}

void pmu_tree_add(const char *name, unsigned type, const char *cpus_file, const char *cpus)
{
    struct pool *pool = &catalog.set.pool;
    pmu_tree_write(pool_printf(pool, "%s/type", name), "%u", type);
    pmu_tree_write(pool_printf(pool, "%s/format/event", name), "config:0-7");
    if (cpus_file)
        pmu_tree_write(pool_printf(pool, "%s/%s", name, cpus_file), "%s", cpus);
}

struct catalog *pmu_tree_catalog(void)
{
    return &catalog;
}

struct channel *pmu_tree_channel(const char *name)
{
    const struct channel *channel;
    if (catalog_find(&catalog, name, &channel) < 0)
        fail_msg("%s", erg_error());
    return pool_copy(&catalog.set.pool, channel, sizeof(*channel));
}
