#include "profile/libdw.h"

#include "base/error.h"
#include "command.h"
#include "os/library.h"

#include <ergmeter.h>
#include <errno.h>
#include <stdio.h>

#ifdef LIBDW_LIBRARY

struct libdw libdw;

int libdw_load(void)
{
#define SYMBOL(name) {#name, offsetof(struct libdw, name), false},
    static const struct library_symbol symbols[] = {LIBDW_FUNCTIONS(SYMBOL)};
    int result = library_load(LIBDW_LIBRARY, symbols, COUNT_OF(symbols), &libdw);
    if (result < 0) {
        char cause[256];
        snprintf(cause, sizeof(cause), "%s", erg_error());
        return fail(-result, "profiles need elfutils' libdw (Debian: libdw1): %s", cause);
    }
    libdw.elf_version(EV_CURRENT);
    return 0;
}

#else

int libdw_load(void)
{
    return fail(ENOSYS, "this ergmeter was built without the headers of elfutils' libdw (Debian: libdw-dev)");
}

static int refuse(const struct arguments *arguments)
{
    (void)arguments;
    libdw_load();
    return complain(EXIT_WRAPPER_FAILED, "%s", erg_error());
}

const struct command command_profile = {.name = "profile",
                                        .operands = "[--] CMD [ARGUMENT...]",
                                        .summary = "not in this build, which was made without libdw",
                                        .options = (const struct option_spec[]){{0}},
                                        .wraps_program = true,
                                        .run = refuse};

#endif
