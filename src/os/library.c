#include "os/library.h"

#include "base/error.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

static int find_symbols(void *library, const char *file, const struct library_symbol *symbols, size_t count,
                        void *functions)
{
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

int library_load(const char *file, const struct library_symbol *symbols, size_t count, void *functions)
{
    return find_symbols(dlopen(file, RTLD_LAZY | RTLD_LOCAL), file, symbols, count, functions);
}

int library_load_private(struct private_library *library, const char *file,
                         const struct library_symbol *symbols, size_t count, void *functions)
{
#ifdef LM_ID_NEWLM
    static const struct library_symbol of_libc = {"uselocale", offsetof(struct private_library, uselocale),
                                                  false};
    void *handle = dlmopen(LM_ID_NEWLM, file, RTLD_NOW | RTLD_LOCAL);
    int result = find_symbols(handle, file, &of_libc, 1, library);
    return result < 0 ? result : find_symbols(handle, file, symbols, count, functions);
#else
    (void)library, (void)symbols, (void)count, (void)functions;
    return fail(ENOSYS, "this libc cannot load a private copy of %s", file);
#endif
}

/* A second libc sets up its tables for isalpha and the like only on the thread that loaded it. */
void library_enter(const struct private_library *library)
{
    library->uselocale(LC_GLOBAL_LOCALE);
}
