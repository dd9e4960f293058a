#include "sources/perf/libpfm.h"

#include "base/error.h"
#include "os/library.h"
#include "sources/perf/generic.h"
#include "sources/perf/libpfm_api.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

static struct {
    struct libpfm functions;
    struct private_library library;
    char failure[256];
} loaded;

static void load(void)
{
#define SYMBOL(name)                                \
    {                                               \
#name, offsetof(struct libpfm, name), false \
    }
    static const struct library_symbol symbols[] = {SYMBOL(pfm_initialize), SYMBOL(pfm_get_os_event_encoding),
                                                    SYMBOL(pfm_strerror)};
    /* Its state is global: a program that uses it too must be free to set it up its own way, and to end it.
     */
    if (library_load_private(&loaded.library, "libpfm.so.4", symbols, COUNT_OF(symbols), &loaded.functions) <
        0) {
        snprintf(loaded.failure, sizeof(loaded.failure),
                 "libpfm4 does not load (Debian's package is libpfm4): %.180s", erg_error());
        return;
    }
    int result = loaded.functions.pfm_initialize();
    if (result != LIBPFM_SUCCESS)
        snprintf(loaded.failure, sizeof(loaded.failure), "libpfm4 does not know this machine: %s",
                 loaded.functions.pfm_strerror(result));
}

int libpfm_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return loaded.failure[0] ? fail(ENOENT, "%s", loaded.failure) : 0;
}

static int encode(const char *name, struct perf_event_attr *attr)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct libpfm_encoding encoding = {.attr = attr, .size = sizeof(encoding)};
    *attr = (struct perf_event_attr){.size = sizeof(*attr)};
    pthread_mutex_lock(&lock);
    library_enter(&loaded.library);
    int result = loaded.functions.pfm_get_os_event_encoding(name, LIBPFM_PLM0 | LIBPFM_PLM3,
                                                            LIBPFM_OS_PERF_EVENT, &encoding);
    pthread_mutex_unlock(&lock);
    if (result == LIBPFM_ERR_NOTFOUND)
        return fail(ENOENT, "libpfm4 has no such event for this CPU");
    if (result != LIBPFM_SUCCESS)
        return fail(EINVAL, "libpfm4 says: %s", loaded.functions.pfm_strerror(result));
    return 0;
}

static const char *generic_name(const struct perf_event_attr *attr, struct pool *pool)
{
    struct perf_generic generic;
    for (size_t i = 0; perf_generic_at(i, &generic, pool); i++)
        if (generic.type == attr->type && generic.config == attr->config)
            return generic.alias && generic.type == PERF_TYPE_SOFTWARE ? generic.alias : generic.name;
    return NULL;
}

static const char *pmu_name(uint32_t type, struct pool *pool)
{
    struct perf_pmus cores = perf_pmus_core(pool);
    if (type == PERF_TYPE_RAW && cores.count < 2)
        return cores.count ? cores.items[0]->name : "cpu";
    struct names names;
    sys_list(pool, &names, PMU_FOLDER);
    for (size_t i = 0; i < names.count; i++) {
        uint64_t other;
        if (sys_read_u64(&other, PMU_FOLDER "/%s/type", names.items[i]) == 0 && other == type)
            return names.items[i];
    }
    return NULL;
}

int libpfm_translate(const char *name, const char **translated, struct pool *pool)
{
    struct perf_event_attr attr;
    int result = libpfm_load();
    if (result < 0 || (result = encode(name, &attr)) < 0)
        return result;
    if (attr.exclude_host || (attr.exclude_user && attr.exclude_kernel))
        return fail(EINVAL, "only user mode (u) and the kernel (k) of this machine can be counted");
    const char *modifier = attr.exclude_kernel ? ":u" : attr.exclude_user ? ":k" : "";
    const char *generic = generic_name(&attr, pool);
    const char *pmu = generic ? NULL : pmu_name(attr.type, pool);
    if (!generic && !pmu)
        return fail(EINVAL, "libpfm4 does not say which of this machine's PMUs counts it");
    *translated = generic ? pool_printf(pool, "%s%s", generic, modifier)
                          : pool_printf(pool, "%s/config=%#llx,config1=%#llx,config2=%#llx/%s", pmu,
                                        (unsigned long long)attr.config, (unsigned long long)attr.config1,
                                        (unsigned long long)attr.config2, modifier);
    return 0;
}
