#include "profile/image.h"

#include "os/clock.h"
#include "os/sysfs.h"

#include <dwarf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

/* The loader's entry code has no unwind table, and makes its calls within this many bytes. */
enum { ENTRY_CODE = 64 };

static double seconds_of(struct timespec time)
{
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* Layered file systems may show the kernel and stat different inodes, so that alone proves nothing. */
static bool was_replaced(const struct image *image, const struct stat *facts)
{
    double changed = seconds_of(facts->st_ino == image->inode ? facts->st_mtim : facts->st_ctim);
    return changed > image->mapped_at && changed <= clock_calendar();
}

bool image_is_stale(const struct image *image)
{
    struct stat facts;
    return stat(image->path, &facts) == 0 && facts.st_ino == image->inode && was_replaced(image, &facts);
}

/* A running program can be read even after its name was removed, or given to another file. */
static int open_if_program(const struct image *image, int flags)
{
    int fd = sys_open(flags, "/proc/%d/exe", image->mapped_by);
    struct stat facts;
    if (fd < 0 || (fstat(fd, &facts) == 0 && facts.st_nlink == 0 && facts.st_ino == image->inode))
        return fd;
    close(fd);
    return -1;
}

static int open_file(struct image *image)
{
    const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;
    int fd = open_if_program(image, flags);
    if (fd < 0)
        fd = sys_open(flags, "/proc/%d/root%s", image->mapped_by, image->path);
    if (fd < 0)
        fd = open(image->path, flags);
    struct stat facts;
    if (fd < 0 || fstat(fd, &facts) < 0)
        image->problem = pool_string(&image->pool, strerror(errno));
    else if (!S_ISREG(facts.st_mode) || was_replaced(image, &facts))
        image->problem = "it was replaced while the command ran";
    else /* Not mapped: a file that is cut short later would then raise SIGBUS. */
        image->elf = libdw.elf_begin(fd, ELF_C_READ, NULL);
    return fd;
}

/* Every process of one word size has the same. */
static void open_vdso(struct image *image)
{
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    size_t size = header ? header->e_shoff + (size_t)header->e_shnum * header->e_shentsize : 0;
    char *copy = size ? pool_copy(&image->pool, header, size) : NULL;
    image->elf = copy ? libdw.elf_memory(copy, size) : NULL;
}

/* .eh_frame_hdr lists where functions start, even in a stripped file. Linkers write only this one form. */
static void read_starts(struct image *image, const GElf_Phdr *segment)
{
    enum { HEADER_WORDS = 3 };
    static const unsigned char usual[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                          DW_EH_PE_datarel | DW_EH_PE_sdata4};
    Elf_Data *data =
        libdw.elf_getdata_rawchunk(image->elf, (int64_t)segment->p_offset, segment->p_filesz, ELF_T_WORD);
    if (!data || data->d_size < HEADER_WORDS * sizeof(int32_t) ||
        memcmp(data->d_buf, usual, sizeof(usual)) != 0)
        return;
    const int32_t *words = data->d_buf;
    size_t room = (data->d_size / sizeof(int32_t) - HEADER_WORDS) / 2;
    size_t count = (uint32_t)words[HEADER_WORDS - 1];
    image->starts = words + HEADER_WORDS;
    image->start_count = count < room ? count : room;
    image->starts_base = segment->p_vaddr;
}

static void read_segments(struct image *image)
{
    size_t count = 0;
    libdw.elf_getphdrnum(image->elf, &count);
    image->segments = pool_alloc(&image->pool, count * sizeof(GElf_Phdr));
    GElf_Phdr segment;
    for (size_t i = 0; image->segments && i < count && libdw.gelf_getphdr(image->elf, (int)i, &segment);
         i++) {
        if (segment.p_type == PT_LOAD)
            image->segments[image->segment_count++] = segment;
        else if (segment.p_type == PT_GNU_EH_FRAME)
            read_starts(image, &segment);
    }
}

static bool has_debug_frame(Elf *elf)
{
    size_t names;
    if (!elf || libdw.elf_getshdrstrndx(elf, &names) < 0)
        return false;
    for (Elf_Scn *section = NULL; (section = libdw.elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name =
            libdw.gelf_getshdr(section, &header) ? libdw.elf_strptr(elf, names, header.sh_name) : NULL;
        if (name && strcmp(name, ".debug_frame") == 0)
            return true;
    }
    return false;
}

static void read_tables(struct image *image)
{
    read_segments(image);
    int debug_fd = -1;
    image->debug = debug_file_open(image->elf, image->path, &debug_fd);
    if (!symbols_read(&image->symbols, image->debug, SHT_SYMTAB, &image->pool) &&
        !symbols_read(&image->symbols, image->elf, SHT_SYMTAB, &image->pool))
        symbols_read(&image->symbols, image->elf, SHT_DYNSYM, &image->pool);
    image->eh_frame = libdw.dwarf_getcfi_elf(image->elf);
    /* Opening the debug sections unpacks them all, so it is done only for the few files that need it. */
    Elf *with_frames = has_debug_frame(image->elf) ? image->elf : image->debug;
    if (has_debug_frame(with_frames) &&
        (image->dwarf = libdw.dwarf_begin_elf(with_frames, DWARF_C_READ, NULL)))
        image->debug_frame = libdw.dwarf_getcfi(image->dwarf);
    if (image->debug) {
        libdw.elf_cntl(image->debug, ELF_C_FDDONE);
        close(debug_fd);
    }
}

static void load(struct image *image)
{
    image->loaded = true;
    int fd = -1;
    if (strcmp(image->path, VDSO) == 0)
        open_vdso(image);
    else
        fd = open_file(image);
    GElf_Ehdr header;
    if (image->elf && libdw.gelf_getehdr(image->elf, &header)) {
        image->entry = header.e_entry;
        read_tables(image);
        libdw.elf_cntl(image->elf, ELF_C_FDDONE);
    } else if (!image->problem) {
        image->problem = "it is not an ELF file";
    }
    if (fd >= 0)
        close(fd);
}

/* As the file's own tables count addresses; 0 if it is in no segment. */
static uint64_t address_of(const struct image *image, uint64_t offset)
{
    for (size_t i = 0; i < image->segment_count; i++)
        if (offset - image->segments[i].p_offset < image->segments[i].p_filesz)
            return offset - image->segments[i].p_offset + image->segments[i].p_vaddr;
    return 0;
}

static uint64_t start_before(const struct image *image, uint64_t address)
{
    uint64_t found = 0;
    for (size_t low = 0, high = image->start_count; low < high;) {
        size_t middle = (low + high) / 2;
        uint64_t start = image->starts_base + (uint64_t)(int64_t)image->starts[2 * middle];
        if (start <= address) {
            found = start;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

static Dwarf_Frame *frame_at(Dwarf_CFI *table, uint64_t address)
{
    Dwarf_Frame *frame;
    return table && libdw.dwarf_cfi_addrframe(table, address, &frame) == 0 ? frame : NULL;
}

/* The nearest symbol is not enough: in a stripped library it is mostly another function's. */
static struct function *name_site(const struct image *image, uint64_t address, uint64_t start,
                                  struct calls *calls)
{
    const char *slash = strrchr(image->path, '/');
    const char *library = slash ? slash + 1 : image->path;
    const struct symbol *symbol = symbols_before(&image->symbols, address);
    struct pool pool = {0};
    const char *name;
    if (symbol && (address - symbol->start < symbol->size || symbol->start == start))
        name = symbol_readable_name(symbol, &pool);
    else if (start)
        name = pool_printf(&pool, "%s+0x%" PRIx64, library, start);
    else
        name = slash ? pool_printf(&pool, "[%s]", library) : library;
    struct function *function = calls_function(calls, name, library);
    pool_free(&pool);
    return function;
}

struct site *image_site(struct image *image, uint64_t offset, struct calls *calls)
{
    const void *key = (const void *)(uintptr_t)offset;
    struct site *site = map_get(&image->sites_by_offset, key, "");
    if (site)
        return site;
    if (!image->loaded)
        load(image);
    site = pool_alloc(&image->pool, sizeof(*site));
    if (!site || image->pool.failed || !map_put(&image->sites_by_offset, key, "", site)) {
        calls->pool.failed = true;
        return NULL;
    }
    uint64_t address = address_of(image, offset);
    site->frame = frame_at(image->eh_frame, address);
    uint64_t start = site->frame ? start_before(image, address) : 0;
    if (!site->frame)
        site->frame = frame_at(image->debug_frame, address);
    site->is_entry = !site->frame && image->entry && address - image->entry < ENTRY_CODE;
    site->function = name_site(image, address, site->is_entry ? image->entry : start, calls);
    site->next = image->sites;
    return image->sites = site;
}

void image_close(struct image *image)
{
    for (const struct site *site = image->sites; site; site = site->next)
        free(site->frame);
    if (image->eh_frame)
        libdw.dwarf_cfi_end(image->eh_frame);
    libdw.dwarf_end(image->dwarf);
    libdw.elf_end(image->debug);
    libdw.elf_end(image->elf);
    map_free(&image->sites_by_offset);
    pool_free(&image->pool);
}
