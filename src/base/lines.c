#include "base/lines.h"

#include <string.h>

/* What editors and web pages make of the characters that were typed. Within quotes, only quotes change. */
static const struct {
    const char *found, *meant;
} lookalikes[] = {
    {"\u201c", "\""}, {"\u201d", "\""}, {"\u201e", "\""}, {"\t", " "},     {"\u00a0", " "},
    {"\u202f", " "},  {"\u3000", " "},  {"\ufeff", ""},   {"\u200b", ""},  {"\u2212", "-"},
    {"\u2013", "-"},  {"\u2011", "-"},  {"\u00d7", "*"},  {"\u00f7", "/"},
};

static size_t add_character(const char *at, const char *end, bool quoted, struct text *line)
{
    for (size_t i = 0; (*at == '\t' || *at & 0x80) && i < COUNT_OF(lookalikes); i++) {
        size_t length = strlen(lookalikes[i].found);
        if (length <= (size_t)(end - at) && memcmp(at, lookalikes[i].found, length) == 0 &&
            (!quoted || *at == '\t' || *lookalikes[i].meant == '"')) {
            text_add(line, lookalikes[i].meant);
            return length;
        }
    }
    text_append(line, at, 1);
    return 1;
}

static void take_line(struct lines *lines, struct text *line)
{
    bool quoted = false;
    bool comment = false;
    text_clear(line);
    while (lines->at < lines->end && *lines->at != '\n' && *lines->at != '\r') {
        size_t before = line->length;
        comment |= !quoted && *lines->at == '#';
        lines->at += comment ? 1 : add_character(lines->at, lines->end, quoted, line);
        quoted ^= line->length > before && line->data[before] == '"';
    }
    if (lines->end - lines->at >= 2 && memcmp(lines->at, "\r\n", 2) == 0)
        lines->at++;
    lines->at += lines->at < lines->end;
    lines->next_line++;
    while (line->length && line->data[line->length - 1] == ' ')
        line->data[--line->length] = '\0';
}

int lines_next(struct lines *lines, struct text *statement)
{
    struct text line = {0};
    int first = 0;
    text_clear(statement);
    while (lines->at < lines->end) {
        struct lines before = *lines;
        take_line(lines, &line);
        size_t indent = strspn(text_string(&line), " ");
        const char *words = text_string(&line) + indent;
        if (!*words)
            continue;
        if (first && (!indent || lines->starts_statement(words))) {
            *lines = before;
            break;
        }
        text_add(statement, first ? " " : "");
        text_add(statement, words);
        first = first ? first : before.next_line;
    }
    statement->failed |= line.failed;
    text_free(&line);
    return first;
}
