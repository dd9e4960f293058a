#include "report/import/clean_line.h"

#include "base/text.h"

#include <string.h>

static const struct {
    const char *written, *meant;
} replacements[] = {
    {"\xEF\xBB\xBF", ""},                     /* byte order mark */
    {"\xC2\xA0", " "},                        /* no-break space */
    {"\xE2\x80\xAF", " "},                    /* narrow no-break space */
    {"\xE2\x80\x89", " "},                    /* thin space */
    {"\xA0", " "},                            /* no-break space in Latin-1 */
    {"\xE2\x80\x98", "'"},                    /* quotation marks; the second groups digits in Switzerland */
    {"\xE2\x80\x99", "'"}, {"\xD9\xAC", ","}, /* Arabic thousands and decimal separators */
    {"\xD9\xAB", "."},
};

/* Copies one character or colour code, and returns its length. */
static size_t copy_one(const char *from, char **to)
{
    if (starts_with(from, "\033[")) {
        size_t length = 2 + strspn(from + 2, "0123456789;");
        return length + (from[length] != '\0');
    }
    for (size_t i = 0; *from & 0x80 && i < COUNT_OF(replacements); i++) {
        if (starts_with(from, replacements[i].written)) {
            *to = mempcpy(*to, replacements[i].meant, strlen(replacements[i].meant));
            return strlen(replacements[i].written);
        }
    }
    size_t length = utf8_length(from) ? utf8_length(from) : 1;
    memmove(*to, from, length);
    *to += length;
    return length;
}

int clean_line_read(FILE *stream, char *line, size_t size)
{
    size_t length = 0;
    int byte;
    while ((byte = getc_unlocked(stream)) != EOF && byte != '\n' && byte != '\r') {
        if (byte == '\0')
            return -1;
        if (length + 1 < size)
            line[length++] = (char)byte;
    }
    if (byte == '\r' && (byte = getc_unlocked(stream)) != '\n')
        ungetc(byte, stream);
    if (byte == EOF && !length)
        return 0;
    line[length] = '\0';
    char *end = line;
    for (const char *at = line; *at;)
        at += copy_one(at, &end);
    while (end > line && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    *end = '\0';
    const char *start = line + strspn(line, "> \t");
    memmove(line, start, strlen(start) + 1);
    return 1;
}
