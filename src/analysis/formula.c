#include "analysis/formula.h"

#include "base/text.h"
#include "core/channel.h"

#include <math.h>
#include <string.h>

struct parser {
    const char *at;
    formula_input *input;
    void *context;
    int depth;
    bool malformed;
};

static bool take(struct parser *parser, const char *token)
{
    parser->at += strspn(parser->at, " ");
    if (parser->malformed || !starts_with(parser->at, token))
        return false;
    parser->at += strlen(token);
    return true;
}

static double sum(struct parser *parser);

static double sum_before(struct parser *parser, const char *closer)
{
    double value = sum(parser);
    parser->malformed |= !take(parser, closer);
    return value;
}

static double named_input(struct parser *parser)
{
    char name[CHANNEL_NAME_MAX];
    size_t length = strcspn(parser->at, "}");
    parser->malformed |= length >= sizeof(name) || !parser->at[length];
    if (parser->malformed)
        return NAN;
    memcpy(name, parser->at, length);
    name[length] = '\0';
    parser->at += length + 1;
    return parser->input(name, parser->context);
}

/* Unlike fmin and fmax, it does not hide a NaN. */
static double extreme(struct parser *parser, bool greatest)
{
    double a = sum_before(parser, ",");
    double b = sum_before(parser, ")");
    return isnan(a) || (a > b) == greatest ? (isnan(b) ? b : a) : b;
}

static double operand(struct parser *parser)
{
    if (take(parser, "{"))
        return named_input(parser);
    if (take(parser, "("))
        return sum_before(parser, ")");
    if (take(parser, "min("))
        return extreme(parser, false);
    if (take(parser, "max("))
        return extreme(parser, true);
    char *end;
    double number = parse_double(parser->at, &end);
    parser->malformed |= end == parser->at;
    parser->at = end;
    return number;
}

static double product(struct parser *parser)
{
    double value = operand(parser);
    for (;;) {
        if (take(parser, "*"))
            value *= operand(parser);
        else if (take(parser, "/"))
            value /= operand(parser);
        else
            return value;
    }
}

static double sum(struct parser *parser)
{
    parser->malformed |= ++parser->depth > FORMULA_DEEPEST;
    double value = parser->malformed ? NAN : product(parser);
    for (;;) {
        if (take(parser, "+"))
            value += product(parser);
        else if (take(parser, "-"))
            value -= product(parser);
        else
            break;
    }
    parser->depth--;
    return value;
}

bool formula_evaluate(const char *formula, formula_input *input, void *context, double *result)
{
    struct parser parser = {.at = formula, .input = input, .context = context};
    *result = sum(&parser);
    return !parser.malformed && !*parser.at;
}
