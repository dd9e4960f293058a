#include "os/binary.h"

#include "os/sysfs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { DEEPEST_SCRIPT = 4 };

static bool read_at(int fd, void *into, size_t size, uint64_t offset)
{
    return pread(fd, into, size, (off_t)offset) == (ssize_t)size;
}

static bool read_section(int fd, const ElfW(Ehdr) * header, size_t index, ElfW(Shdr) * section)
{
    return read_at(fd, section, sizeof(*section), header->e_shoff + index * sizeof(*section));
}

static bool defines_malloc(int fd, const ElfW(Shdr) * table, const ElfW(Shdr) * names)
{
    ElfW(Sym) symbol;
    char name[sizeof("malloc")];
    for (uint64_t at = 0; at < table->sh_size && read_at(fd, &symbol, sizeof(symbol), table->sh_offset + at);
         at += sizeof(symbol))
        if (symbol.st_shndx != SHN_UNDEF &&
            read_at(fd, name, sizeof(name), names->sh_offset + symbol.st_name) &&
            memcmp(name, "malloc", sizeof(name)) == 0)
            return true;
    return false;
}

static bool is_native(const ElfW(Ehdr) * header)
{
    ElfW(Ehdr) own;
    int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    bool known = fd >= 0 && read_at(fd, &own, sizeof(own), 0);
    if (fd >= 0)
        close(fd);
    return known && memcmp(header->e_ident, own.e_ident, EI_VERSION) == 0 &&
           header->e_machine == own.e_machine;
}

static void inspect_elf(struct binary *binary, int fd)
{
    ElfW(Ehdr) header;
    binary->is_native = read_at(fd, &header, sizeof(header), 0) && is_native(&header);
    if (!binary->is_native)
        return;
    ElfW(Phdr) segment;
    for (size_t i = 0;
         i < header.e_phnum && read_at(fd, &segment, sizeof(segment), header.e_phoff + i * sizeof(segment));
         i++)
        binary->has_loader |= segment.p_type == PT_INTERP;
    binary->is_library = header.e_type == ET_DYN && !binary->has_loader;
    ElfW(Shdr) table;
    ElfW(Shdr) names;
    for (size_t i = 0; i < header.e_shnum && read_section(fd, &header, i, &table); i++)
        if (table.sh_type == SHT_DYNSYM && read_section(fd, &header, table.sh_link, &names))
            binary->gives_malloc = defines_malloc(fd, &table, &names);
}

/* Sets *interpreter for a script. */
static int inspect_file(struct binary *binary, const char **interpreter, struct pool *pool)
{
    int fd = open(binary->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return -errno;
    char start[256] = "";
    struct stat facts;
    int result = fstat(fd, &facts) < 0 || pread(fd, start, sizeof(start) - 1, 0) < 0 ? -errno : 0;
    if (result == 0 && starts_with(start, "#!")) {
        const char *name = start + 2 + strspn(start + 2, " \t");
        *interpreter = pool_printf(pool, "%.*s", (int)strcspn(name, " \t\n"), name);
    } else if (result == 0) {
        inspect_elf(binary, fd);
        binary->is_set_id = (facts.st_mode & S_ISUID && facts.st_uid != getuid()) ||
                            (facts.st_mode & S_ISGID && facts.st_gid != getgid()) ||
                            (getuid() != 0 && fgetxattr(fd, "security.capability", NULL, 0) > 0);
    }
    close(fd);
    return result;
}

int binary_inspect(struct binary *binary, const char *path, struct pool *pool)
{
    int result = 0;
    for (int depth = 0; path && depth <= DEEPEST_SCRIPT; depth++) {
        *binary = (struct binary){.path = path};
        path = NULL;
        result = inspect_file(binary, &path, pool);
    }
    return result;
}

static char *changeable(struct pool *pool, const char *string)
{
    return pool_copy(pool, string, strlen(string) + 1);
}

const char *binary_find_program(const char *name, struct pool *pool)
{
    if (strchr(name, '/'))
        return access(name, X_OK) == 0 ? name : NULL;
    const char *folders = getenv("PATH");
    for (char *rest = changeable(pool, folders ? folders : "/bin:/usr/bin"), *folder;
         (folder = strsep(&rest, ":"));) {
        const char *path = pool_printf(pool, "%s/%s", *folder ? folder : ".", name);
        struct stat facts;
        if (access(path, X_OK) == 0 && stat(path, &facts) == 0 && S_ISREG(facts.st_mode))
            return path;
    }
    return NULL;
}

static bool is_library_called(const char *path, const char *stem, struct pool *pool)
{
    const char *file = strrchr(path, '/');
    struct binary binary;
    return file && starts_with(file + 1, stem) && starts_with(file + 1 + strlen(stem), ".so") &&
           binary_inspect(&binary, path, pool) == 0 && binary.is_library;
}

static const char *find_in_folders(const char *folders, const char *stem, struct pool *pool)
{
    for (char *rest = changeable(pool, folders ? folders : ""), *folder; (folder = strsep(&rest, ":"));) {
        struct names files = {0};
        list_folder(pool, &files, folder);
        for (size_t i = 0; i < files.count; i++) {
            const char *path =
                starts_with(files.items[i], stem) ? pool_printf(pool, "%s/%s", folder, files.items[i]) : "";
            if (is_library_called(path, stem, pool))
                return path;
        }
    }
    return NULL;
}

/* The cache's formats differ, but all hold the paths as plain strings. */
static const char *find_in_cache(const char *stem, struct pool *pool)
{
    struct text cache = {0};
    const char *found = NULL;
    sys_read_all(&cache, "/etc/ld.so.cache");
    for (size_t at = 0; !found && at < cache.length; at += strlen(cache.data + at) + 1)
        if (cache.data[at] == '/' && is_library_called(cache.data + at, stem, pool))
            found = pool_string(pool, cache.data + at);
    text_free(&cache);
    return found;
}

const char *binary_find_library(const char *stem, struct pool *pool)
{
    const char *found = find_in_folders(secure_getenv("LD_LIBRARY_PATH"), stem, pool);
    found = found ? found : find_in_cache(stem, pool);
    return found ? found : find_in_folders("/usr/local/lib:/usr/lib64:/usr/lib", stem, pool);
}

const char *binary_find_beside(const char *relative, struct pool *pool)
{
    char own[PATH_MAX] = "";
    char *slash = readlink("/proc/self/exe", own, sizeof(own) - 1) > 0 ? strrchr(own, '/') : NULL;
    const char *path = slash ? pool_printf(pool, "%.*s/%s", (int)(slash - own), own, relative) : "";
    return realpath(path, own) ? pool_string(pool, own) : NULL;
}
