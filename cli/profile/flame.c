/* A flame graph as one SVG file. It reads well without its script, which only adds zooming. */
#include "profile/result.h"

#include "report/table.h"

enum { WIDTH = 1200, MARGIN = 10, ROW = 18, TOP = 56, INNER = WIDTH - 2 * MARGIN };
static const double NARROWEST = 1e-4; /* of the whole */
static const double LETTER = 7.3;

/* Names never enter the script: it takes them from the elements' titles. */
static const char script[] =
    "const boxes = [...document.querySelectorAll('g')].map(g => ({g, name: g.children[0].textContent\n"
    "  .replace(/\\n[^]*/, ''), x: +g.dataset.x, w: +g.dataset.w, y: +g.children[1].getAttribute('y')}));\n"
    "function zoom(to) {\n"
    "  for (const box of boxes) {\n"
    "    const from = Math.max(0, (box.x - to.x) / to.w), end = Math.min(1, (box.x + box.w - to.x) / to.w);\n"
    "    const [, rect, text] = box.g.children, width = (end - from) * INNER, x = MARGIN + from * INNER;\n"
    "    box.g.style.display = width > 0.05 ? '' : 'none';\n"
    "    box.g.style.opacity = box.y > to.y ? 0.5 : 1;\n"
    "    rect.setAttribute('x', x);\n"
    "    rect.setAttribute('width', Math.max(width, 0));\n"
    "    text.setAttribute('x', x + 3);\n"
    "    const letters = [...box.name], room = Math.floor((width - 6) / LETTER);\n"
    "    text.textContent = letters.length <= room ? box.name\n"
    "      : room < 4 ? '' : letters.slice(0, room - 2).join('') + '..';\n"
    "  }\n"
    "}\n"
    "for (const box of boxes) box.g.addEventListener('click', () => zoom(box));\n"
    "scrollTo(0, 1e9);\n";

static void add_escaped(struct text *out, const char *at, size_t length)
{
    if (*at == '<' || *at == '>' || *at == '&')
        text_printf(out, "&#%d;", *at);
    else if (starts_with(at, "\xEF\xBF\xBE") || starts_with(at, "\xEF\xBF\xBF")) /* not allowed in XML */
        text_add(out, "\xEF\xBF\xBD");
    else
        text_append(out, at, length);
}

/* Cut to `room` letters. */
static void add_words(struct text *out, const char *words, double room)
{
    struct text printable = {0};
    text_printable(&printable, words);
    const char *at = text_string(&printable);
    bool is_cut = (double)display_width(at) > room;
    for (double used = 0; *at && !(is_cut && room < 4);) {
        char letter[5] = "";
        size_t length = utf8_length(at) ? utf8_length(at) : 1;
        used += (double)display_width(memcpy(letter, at, length));
        if (is_cut && used > room - 2) {
            text_add(out, "..");
            break;
        }
        add_escaped(out, at, length);
        at += length;
    }
    text_free(&printable);
}

static bool is_drawn(const struct call *call, double all)
{
    return call->total > NARROWEST * all;
}

static int rows_above(const struct call *call, double all)
{
    int most = 0;
    for (const struct call *child = call->children; child; child = child->next) {
        int rows = is_drawn(child, all) ? 1 + rows_above(child, all) : 0;
        most = rows > most ? rows : most;
    }
    return most;
}

/* Functions of one library share a warm hue; what is no function is grey, and the kernel blue. */
static void add_colour(struct text *out, const struct function *function)
{
    if (!function || function->is_label) {
        text_add(out, "#d4d4d4");
    } else if (!*function->library) {
        text_add(out, "#a9c8e8");
    } else {
        unsigned hue = hash_bytes(function->library, strlen(function->library)) % 80;
        unsigned shade = hash_bytes(function->name, strlen(function->name)) % 30;
        text_printf(out, "#%02x%02x%02x", 250 - shade / 2, 135 + hue + shade, 85 + shade);
    }
}

static void draw(struct text *out, const struct profile *profile, const struct call *call, double start,
                 int y)
{
    const double uncut = 1e9;
    double all = profile->collector->calls.root.total;
    double share = call->total / all;
    double x = MARGIN + start * INNER;
    const struct function *function = call->function;
    const char *name = function ? function->name : "all";
    struct pool pool = {0};
    text_printf(out, "<g data-x=\"%.9f\" data-w=\"%.9f\"><title>", start, share);
    add_words(out, name, uncut);
    text_add(out, "\n");
    add_words(out,
              pool_printf(&pool, "%s, %.2f%%%s%s", format_quantity(&pool, call->total, profile->unit),
                          100 * share, function && *function->library ? ", in " : "",
                          function ? function->library : ""),
              uncut);
    pool_free(&pool);
    text_printf(out, "</title><rect x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"%d\" fill=\"", x, y,
                share * INNER, ROW - 1);
    add_colour(out, function);
    text_printf(out, "\"/><text x=\"%.2f\" y=\"%d\">", x + 3, y + ROW - 5);
    add_words(out, name, (share * INNER - 6) / LETTER);
    text_add(out, "</text></g>\n");
    for (const struct call *child = call->children; child; child = child->next) {
        if (is_drawn(child, all))
            draw(out, profile, child, start, y - ROW);
        start += child->total / all;
    }
}

static void add_heading(struct text *out, int y, const char *words)
{
    text_printf(out, "<text x=\"%d\" y=\"%d\">", MARGIN, y);
    add_words(out, words, INNER / LETTER);
    text_add(out, "</text>\n");
}

void profile_flame(const struct profile *profile, struct text *out)
{
    const struct call *root = &profile->collector->calls.root;
    int base = TOP + ROW * rows_above(root, root->total);
    int height = base + ROW * (1 + (int)profile->warnings.count) + MARGIN;
    text_printf(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" font-family=\"monospace\" "
        "font-size=\"12\">\n"
        "<style>g{cursor:pointer} g rect{stroke:#fff;stroke-width:.4} g:hover rect{stroke:#000}</style>\n"
        "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
        WIDTH, height);
    struct text command = {0};
    for (size_t i = 0; i < profile->run->command.count; i++)
        text_printf(&command, "%s%s", i ? " " : "", profile->run->command.items[i]);
    struct pool pool = {0};
    add_heading(out, 20, text_string(&command));
    add_heading(out, 20 + ROW,
                pool_printf(&pool, "%s%s. Click a box to zoom in, and 'all' to zoom out.",
                            profile_headline(profile, &pool),
                            profile->run->sysroot ? ", under a sysroot" : ""));
    if (root->total > 0)
        draw(out, profile, root, 0, base);
    for (size_t i = 0; i < profile->warnings.count; i++)
        add_heading(out, base + ROW * (2 + (int)i), profile->warnings.items[i]);
    text_printf(out,
                "<script><![CDATA[\nconst INNER = %d, MARGIN = %d, LETTER = %g;\n%s]]></script>\n</svg>\n",
                INNER, MARGIN, LETTER, script);
    text_free(&command);
    pool_free(&pool);
}
