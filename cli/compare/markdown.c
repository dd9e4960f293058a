#include "compare/markdown.h"

#include <string.h>

void markdown_prose(struct text *out, const char *string)
{
    struct text safe = {0};
    text_printable(&safe, string);
    for (const char *at = text_string(&safe); *at; at++) {
        if (strchr("\\`*_[]<>&|~$#!", *at))
            text_add(out, "\\");
        text_append(out, at, 1);
        /* Links are looked for after escapes are undone, so it takes a space without width. */
        if (strchr("@#", *at) || starts_with(at, "://") || starts_with(at, "ww."))
            text_add(out, "&#8203;");
    }
    text_free(&safe);
}

void markdown_code(struct text *out, const char *string, bool in_table)
{
    struct text safe = {0};
    struct text fence = {0};
    text_printable(&safe, *string ? string : " ");
    do
        text_add(&fence, "`");
    while (!fence.failed && strstr(text_string(&safe), text_string(&fence)));
    const char *padding = fence.length > 1 ? " " : "";
    text_printf(out, "%s%s", text_string(&fence), padding);
    for (const char *at = text_string(&safe); *at; at++) {
        if (in_table && *at == '|')
            text_add(out, "\\");
        text_append(out, at, 1);
    }
    text_printf(out, "%s%s", padding, text_string(&fence));
    text_free(&safe);
    text_free(&fence);
}
