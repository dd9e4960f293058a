/* Optional libraries, loaded on first use and never unloaded. */
#pragma once

#include <locale.h>
#include <stdbool.h>
#include <stddef.h>

struct library_symbol {
    const char *name;
    size_t offset; /* of the function pointer in the caller's struct */
    bool optional; /* NULL if it is missing */
};

/* Fills in `functions`. Returns 0; -ENOENT if it does not load; or -ENOSYS if it lacks a symbol. Sets
 * erg_error(). */
int library_load(const char *file, const struct library_symbol *symbols, size_t count, void *functions);

struct private_library {
    locale_t (*uselocale)(locale_t); /* of its own libc */
};

/* The same for a copy, with a libc of its own, that shares no state with one that the program may use. */
int library_load_private(struct private_library *library, const char *file,
                         const struct library_symbol *symbols, size_t count, void *functions);
/* Readies the calling thread for calls into it. */
void library_enter(const struct private_library *library);
