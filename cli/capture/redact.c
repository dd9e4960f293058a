#include "capture/redact.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { SHORTEST_HOST_NAME = 3 };

/* Hyper-V puts UUIDs in the paths of devices, and wireless gadgets put their address in their name. */
static const char *const shapes[] = {"xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx", "xx:xx:xx:xx:xx:xx"};

static const char cpuinfo_keys[] =
    "|processor|vendor_id|cpu family|model|model name|stepping|microcode|cpu MHz|cache size|physical id"
    "|siblings|core id|cpu cores|apicid|initial apicid|fpu|fpu_exception|cpuid level|wp|flags|vmx flags|bugs"
    "|bogomips|TLB size|clflush size|cache_alignment|address sizes|power management"
    "|BogoMIPS|Features|CPU implementer|CPU architecture|CPU variant|CPU part|CPU revision|Hardware|Model"
    "|hart|isa|hart isa|mmu|uarch|mvendorid|marchid|mimpid"
    "|cpu|clock|revision|timebase|platform|firmware|MMU|";

static const char uevent_keys[] = "|DRIVER|PCI_CLASS|PCI_ID|PCI_SUBSYS_ID|PCI_SLOT_NAME|";

static bool has_shape(const char *at, const char *shape)
{
    for (; *shape; at++, shape++)
        if (*shape == 'x' ? !*at || !strchr("0123456789abcdefABCDEF", *at) : *at != *shape)
            return false;
    return true;
}

static void replace(struct redactor *redactor, char *at, const char *shape)
{
    size_t length = strlen(shape);
    const char *original = pool_printf(&redactor->pool, "%.*s", (int)length, at);
    const char *known = map_get(&redactor->stand_ins, NULL, original);
    if (known) {
        memcpy(at, known, length);
        return;
    }
    size_t number = redactor->stand_ins.count + 1;
    for (size_t i = length; i-- > 0;) {
        if (shape[i] == 'x') {
            at[i] = (char)('0' + number % 10);
            number /= 10;
        }
    }
    map_put(&redactor->stand_ins, NULL, original, pool_copy(&redactor->pool, at, length));
}

void redact_identifiers(struct redactor *redactor, char *string)
{
    for (char *at = string; *at; at++) {
        for (size_t i = 0; i < COUNT_OF(shapes); i++) {
            if (has_shape(at, shapes[i])) {
                replace(redactor, at, shapes[i]);
                at += strlen(shapes[i]) - 1;
                break;
            }
        }
    }
}

/* Keeps empty lines, and those whose key is among `keys`. */
static void keep_lines(struct text *content, const char *keys)
{
    size_t kept = 0;
    for (const char *line = content->data; *line;) {
        size_t length = strcspn(line, "\n");
        length += line[length] == '\n';
        size_t key_length = strcspn(line, ":=\n");
        while (key_length && strchr(" \t", line[key_length - 1]))
            key_length--;
        char key[64];
        snprintf(key, sizeof(key), "|%.*s|", (int)key_length, line);
        if (*line == '\n' || strstr(keys, key)) {
            memmove(content->data + kept, line, length);
            kept += length;
        }
        line += length;
    }
    content->data[kept] = '\0';
    content->length = kept;
}

/* A kernel built at home is often named after its machine. */
static void hide_host_name(char *release)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof(host) - 1);
    size_t length = strcspn(host, ".");
    host[length] = '\0';
    char *suffix = release + strspn(release, "0123456789.");
    for (char *at = suffix; length >= SHORTEST_HOST_NAME && (at = strcasestr(at, host)); at += length)
        memset(at, 'x', length);
}

void redact_file(struct redactor *redactor, const char *path, struct text *content)
{
    if (!content->length)
        return;
    if (strcmp(path, "/proc/cpuinfo") == 0)
        keep_lines(content, cpuinfo_keys);
    if (strcmp(strrchr(path, '/'), "/uevent") == 0)
        keep_lines(content, uevent_keys);
    if (strcmp(path, "/proc/sys/kernel/osrelease") == 0)
        hide_host_name(content->data);
    redact_identifiers(redactor, content->data);
}

bool redact_must_omit(const char *path)
{
    /* The battery of a mouse or a keyboard is hid-SERIAL-battery. */
    return strstr(path, "/power_supply/hid-") != NULL;
}

void redactor_free(struct redactor *redactor)
{
    map_free(&redactor->stand_ins);
    pool_free(&redactor->pool);
}
