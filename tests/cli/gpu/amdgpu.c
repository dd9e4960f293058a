/*
 * For LD_PRELOAD: pp_od_clk_voltage takes commands as the amdgpu driver's does. An edit needs the manual
 * level, shows in the table at once, and reaches the file `committed` beside it on "c".
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static FILE *beside(const char *path, const char *name, const char *mode)
{
    char other[PATH_MAX];
    snprintf(other, sizeof(other), "%.*s/%s", (int)(strrchr(path, '/') - path), path, name);
    return fopen(other, mode);
}

static size_t load(const char *path, const char *name, char *text, size_t size)
{
    FILE *file = beside(path, name, "r");
    size_t length = file ? fread(text, 1, size - 1, file) : 0;
    text[length] = '\0';
    if (file)
        fclose(file);
    return length;
}

/* Where the clock of a line such as "1: 2735Mhz" starts. */
static char *clock_in(char *table, char kind, char index)
{
    char *section = strstr(table, kind == 's' ? "OD_SCLK:" : "OD_MCLK:");
    return strstr(section, index == '0' ? "\n0: " : "\n1: ") + strlen("\n0: ");
}

static int obey(const char *path, const char *command)
{
    char table[8192];
    char level[32];
    size_t length = load(path, "pp_od_clk_voltage", table, sizeof(table));
    load(path, "power_dpm_force_performance_level", level, sizeof(level));
    if (strncmp(level, "manual", strlen("manual")) != 0 || !strchr("smc", *command))
        return EINVAL;
    if (*command == 'c' &&
        strtol(clock_in(table, 's', '0'), NULL, 10) > strtol(clock_in(table, 's', '1'), NULL, 10))
        return EINVAL;
    FILE *file = beside(path, *command == 'c' ? "committed" : "pp_od_clk_voltage", "w");
    if (!file)
        return errno;
    char *rest = table;
    if (*command != 'c') {
        char *clock = clock_in(table, command[0], command[2]);
        fprintf(file, "%.*s%ld", (int)(clock - table), table, strtol(command + 4, NULL, 10));
        rest = clock + strspn(clock, "0123456789");
    }
    fwrite(rest, 1, length - (size_t)(rest - table), file);
    return fclose(file);
}

static int is_table(int fd, char path[PATH_MAX])
{
    char link[32];
    snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    path[length < 0 ? 0 : length] = '\0';
    return strstr(path, "/pp_od_clk_voltage") != NULL;
}

ssize_t write(int fd, const void *buf, size_t n)
{
    char path[PATH_MAX];
    if (!is_table(fd, path))
        return syscall(SYS_write, fd, buf, n);
    char command[64];
    snprintf(command, sizeof(command), "%.*s", (int)n, (const char *)buf);
    errno = obey(path, command);
    return errno ? -1 : (ssize_t)n;
}

int ftruncate(int fd, off_t length)
{
    char path[PATH_MAX];
    return is_table(fd, path) ? 0 : (int)syscall(SYS_ftruncate, fd, length);
}
