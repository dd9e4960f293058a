#include "api/options.h"

#include "base/error.h"

#include <errno.h>
#include <string.h>

enum { LARGEST_OPTIONS = 4096 };

int copy_options(void *options, size_t size, const void *given, const char *struct_name)
{
    memset(options, 0, size);
    if (!given)
        return 0;
    size_t given_size = *(const size_t *)given;
    if (given_size <= sizeof(size_t) || given_size > LARGEST_OPTIONS)
        return fail(EINVAL, "set the member `size` to sizeof(struct %s)", struct_name);
    for (size_t i = size; i < given_size; i++)
        if (((const char *)given)[i])
            return fail(ENOTSUP, "struct %s uses an option that this version of the library lacks",
                        struct_name);
    memcpy(options, given, given_size < size ? given_size : size);
    return 0;
}
