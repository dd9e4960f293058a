#include "profile/symbols.h"

#include "base/text.h"
#include "os/library.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEBUG_FOLDER "/usr/lib/debug"

/* Among aliases, the one that a programmer would have written comes last. */
static int by_start(const void *first, const void *second)
{
    const struct symbol *a = first;
    const struct symbol *b = second;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (!a->size != !b->size)
        return a->size ? 1 : -1;
    if (a->is_local != b->is_local)
        return b->is_local - a->is_local;
    int order = (int)strspn(b->name, "_") - (int)strspn(a->name, "_");
    if (!order)
        order = (int)strcspn(b->name, "@") - (int)strcspn(a->name, "@");
    return order ? order : strcmp(b->name, a->name);
}

bool symbols_read(struct symbols *symbols, Elf *elf, unsigned type, struct pool *pool)
{
    GElf_Shdr header = {0};
    Elf_Scn *section = NULL;
    while (elf && (section = libdw.elf_nextscn(elf, section)) &&
           !(libdw.gelf_getshdr(section, &header) && header.sh_type == type))
        continue;
    Elf_Data *data = section ? libdw.elf_getdata(section, NULL) : NULL;
    if (!data || header.sh_entsize < sizeof(Elf32_Sym))
        return false;
    size_t most = data->d_size / header.sh_entsize;
    *symbols = (struct symbols){.items = pool_alloc(pool, most * sizeof(struct symbol))};
    GElf_Sym symbol;
    for (size_t i = 0; symbols->items && i < most && libdw.gelf_getsym(data, (int)i, &symbol); i++) {
        unsigned kind = GELF_ST_TYPE(symbol.st_info);
        bool is_code = kind == STT_FUNC || kind == STT_GNU_IFUNC || (kind == STT_NOTYPE && symbol.st_size);
        const char *name = is_code ? libdw.elf_strptr(elf, header.sh_link, symbol.st_name) : NULL;
        if (name && *name && symbol.st_shndx != SHN_UNDEF)
            symbols->items[symbols->count++] = (struct symbol){symbol.st_value, symbol.st_size, name,
                                                               GELF_ST_BIND(symbol.st_info) == STB_LOCAL};
    }
    if (symbols->items)
        qsort(symbols->items, symbols->count, sizeof(struct symbol), by_start);
    return symbols->count;
}

const struct symbol *symbols_before(const struct symbols *symbols, uint64_t address)
{
    size_t low = 0;
    for (size_t high = symbols->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (symbols->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &symbols->items[low - 1] : NULL;
}

const char *symbol_readable_name(const struct symbol *symbol, struct pool *pool)
{
    static const struct library_symbol wanted = {"__cxa_demangle", 0, false};
    static char *(*demangle)(const char *name, char *buffer, size_t *length, int *status);
    static bool tried;
    const char *name = pool_printf(pool, "%.*s", (int)strcspn(symbol->name, "@"), symbol->name);
    if (!starts_with(name, "_Z"))
        return name;
    if (!tried && library_load("libstdc++.so.6", &wanted, 1, (void *)&demangle) < 0)
        library_load("libc++abi.so.1", &wanted, 1, (void *)&demangle);
    tried = true;
    int status;
    char *readable = demangle ? demangle(name, NULL, NULL, &status) : NULL;
    if (readable)
        name = pool_string(pool, readable);
    free(readable);
    return name;
}

/* ---- Separate debug files ---- */

struct identity {
    const void *build_id;
    ssize_t length;
    GElf_Word checksum;
};

static uint32_t file_crc32(int fd)
{
    uint32_t crc = UINT32_MAX;
    unsigned char block[16384];
    ssize_t length;
    while ((length = read(fd, block, sizeof(block))) > 0)
        for (ssize_t i = 0; i < length; i++) {
            crc ^= block[i];
            for (int bit = 0; bit < 8; bit++)
                crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
        }
    return ~crc;
}

static bool matches(Elf *elf, int fd, const struct identity *wanted)
{
    const void *build_id;
    if (wanted->length <= 0)
        return file_crc32(fd) == wanted->checksum;
    return libdw.dwelf_elf_gnu_build_id(elf, &build_id) == wanted->length &&
           memcmp(build_id, wanted->build_id, (size_t)wanted->length) == 0;
}

static Elf *open_matching(const char *path, const struct identity *wanted, int *fd)
{
    struct stat facts;
    if (stat(path, &facts) < 0 || !S_ISREG(facts.st_mode) || (*fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        return NULL;
    Elf *elf = libdw.elf_begin(*fd, ELF_C_READ, NULL);
    if (elf && matches(elf, *fd, wanted))
        return elf;
    libdw.elf_end(elf);
    close(*fd);
    return NULL;
}

Elf *debug_file_open(Elf *elf, const char *path, int *fd)
{
    struct identity wanted = {0};
    wanted.length = libdw.dwelf_elf_gnu_build_id(elf, &wanted.build_id);
    struct text place = {0};
    text_add(&place, DEBUG_FOLDER "/.build-id/");
    for (ssize_t i = 0; i < wanted.length; i++)
        text_printf(&place, i ? "%02x" : "%02x/", ((const unsigned char *)wanted.build_id)[i]);
    text_add(&place, ".debug");
    Elf *found = wanted.length > 0 ? open_matching(text_string(&place), &wanted, fd) : NULL;

    static const char *const around_folder[][2] = {{"", ""}, {"", "/.debug"}, {DEBUG_FOLDER, ""}};
    const char *link = libdw.dwelf_elf_gnu_debuglink(elf, &wanted.checksum);
    const char *slash = strrchr(path, '/');
    for (size_t i = 0; !found && link && slash && i < COUNT_OF(around_folder); i++) {
        text_clear(&place);
        text_printf(&place, "%s%.*s%s/%s", around_folder[i][0], (int)(slash - path), path,
                    around_folder[i][1], link);
        if (strcmp(text_string(&place), path) != 0)
            found = open_matching(text_string(&place), &wanted, fd);
    }
    text_free(&place);
    return found;
}
