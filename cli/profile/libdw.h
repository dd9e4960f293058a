/* elfutils' libdw and libelf, loaded on first use. Its libdwfl part, which may ask a server, is not used. */
#pragma once

/* Returns 0, or an error from fail(). */
int libdw_load(void);

#ifdef LIBDW_LIBRARY
#include <elfutils/libdwelf.h>
#include <gelf.h>

// clang-format off
#define LIBDW_FUNCTIONS(X) \
    X(elf_version) X(elf_begin) X(elf_memory) X(elf_cntl) X(elf_end) X(elf_nextscn) X(elf_getscn) \
    X(elf_getdata) X(elf_getdata_rawchunk) X(elf_getphdrnum) X(elf_getshdrstrndx) X(elf_strptr) \
    X(gelf_getehdr) X(gelf_getphdr) X(gelf_getshdr) X(gelf_getsym) \
    X(dwelf_elf_gnu_build_id) X(dwelf_elf_gnu_debuglink) \
    X(dwarf_begin_elf) X(dwarf_end) X(dwarf_getcfi) X(dwarf_getcfi_elf) X(dwarf_cfi_end) \
    X(dwarf_cfi_addrframe) X(dwarf_frame_info) X(dwarf_frame_cfa) X(dwarf_frame_register)
// clang-format on

#define LIBDW_MEMBER(name) __typeof__(name) *(name);
extern struct libdw {
    LIBDW_FUNCTIONS(LIBDW_MEMBER)
} libdw;
#endif
