#include "os/library.h"

#include "base/error.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

int library_load(const char *file, const struct library_symbol *symbols, size_t count, void *functions)
{
    void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return fail(ENOENT, "%s", dlerror());
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address && !symbols[i].optional)
            return fail(ENOSYS, "%s has no %s", file, symbols[i].name);
        memcpy((char *)functions + symbols[i].offset, &address, sizeof(address));
    }
    return 0;
}
