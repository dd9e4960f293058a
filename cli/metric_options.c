#include "metric_options.h"

#include "base/error.h"
#include "core/selection.h"
#include "os/files.h"
#include "sources/metrics/metrics.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int add_path(struct text *paths, const char *given, struct pool *pool)
{
    const char *path = absolute_path(pool, given);
    if (!*given)
        return fail(EINVAL, "--metrics-file needs the name of a file");
    if (strchr(path, ':'))
        return fail(EINVAL, "the path of a metrics file cannot have a colon: %s", path);
    text_printf(paths, "%s%s", paths->length ? ":" : "", path);
    return 0;
}

int metric_files_apply(const struct arguments *arguments)
{
    struct pool pool = {0};
    struct text paths = {0};
    int result = 0;
    const char *given = getenv(METRICS_VARIABLE);
    for (; result == 0 && given && *(given += strspn(given, ":")); given += strcspn(given, ":"))
        result = add_path(&paths, pool_printf(&pool, "%.*s", (int)strcspn(given, ":"), given), &pool);
    for (size_t i = 0; result == 0 && (given = option_nth(arguments, "metrics-file", i)); i++)
        result = add_path(&paths, given, &pool);
    if (result == 0 && paths.length && setenv(METRICS_VARIABLE, text_string(&paths), 1) < 0)
        result = fail_no_memory();
    text_free(&paths);
    pool_free(&pool);
    return result;
}

int metric_options_select(struct meter *meter, const struct arguments *arguments, unsigned selection_flags)
{
    const struct metric_table *table;
    int result = option_value(arguments, "metrics-file") ? metrics_load(&meter->catalog, &table) : 0;
    const char *names;
    for (size_t i = 0; result == 0 && (names = option_nth(arguments, "metrics", i)); i++)
        result = names[strspn(names, ",; ")]
                     ? meter_select(meter, names, selection_flags | SELECT_METRICS)
                     : fail(EINVAL, "the list of metrics is empty: try -m topdown,cache");
    return result;
}
