/* The names of an ELF file's functions, and its separate debug file. */
#pragma once

#include "base/pool.h"
#include "profile/libdw.h"

struct symbol {
    uint64_t start, size;
    const char *name; /* in the ELF file's memory */
    bool is_local;
};

struct symbols {
    struct symbol *items;
    size_t count;
};

/* From the first section of a type, SHT_SYMTAB or SHT_DYNSYM. False if that names no function. */
bool symbols_read(struct symbols *symbols, Elf *elf, unsigned type, struct pool *pool);
/* The last that starts at or before the address, or NULL. */
const struct symbol *symbols_before(const struct symbols *symbols, uint64_t address);
/* Without its version, and demangled. */
const char *symbol_readable_name(const struct symbol *symbol, struct pool *pool);

/* The debug file on this machine that belongs to `elf`, or NULL. It is read from `*fd`. */
Elf *debug_file_open(Elf *elf, const char *path, int *fd);
