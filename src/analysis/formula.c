#include "analysis/formula.h"

#include "base/text.h"
#include "core/channel.h"

#include <math.h>
#include <string.h>

struct parser {
    const char *at;
    formula_input *input; /* either may be NULL */
    formula_use *use;
    void *context;
    int depth;
    const char *problem, *where;
};

static double refuse(struct parser *parser, const char *problem)
{
    if (!parser->problem) {
        parser->problem = problem;
        parser->where = parser->at;
    }
    return NAN;
}

static bool take(struct parser *parser, char token)
{
    parser->at += strspn(parser->at, " ");
    if (parser->problem || *parser->at != token)
        return false;
    parser->at++;
    return true;
}

bool formula_take_call(const char **at, const char *function)
{
    const char *next = *at;
    for (; *function; function++, next++)
        if ((*next | 0x20) != *function)
            return false;
    next += strspn(next, " ");
    if (*next == '(')
        *at = next + 1;
    return *next == '(';
}

static double expression(struct parser *parser);

static double expression_before(struct parser *parser, char closer)
{
    double value = expression(parser);
    return take(parser, closer) ? value : refuse(parser, closer == ',' ? "expected a comma" : "expected )");
}

static double named_input(struct parser *parser)
{
    char name[CHANNEL_NAME_MAX];
    size_t length = strcspn(parser->at, "{}");
    if (parser->at[length] != '}')
        return refuse(parser, "a name lacks its closing }");
    if (length >= sizeof(name) || length == strspn(parser->at, " "))
        return refuse(parser, "a name must have 1 to 255 bytes");
    memcpy(name, parser->at, length);
    name[length] = '\0';
    parser->at += length + 1;
    if (parser->use)
        parser->use(name, parser->context);
    return parser->input ? parser->input(name, parser->context) : NAN;
}

/* Unlike fmin and fmax, it does not hide a NaN. */
static double extreme(struct parser *parser, bool greatest)
{
    double a = expression_before(parser, ',');
    double b = expression_before(parser, ')');
    return isnan(a) || (a > b) == greatest ? (isnan(b) ? b : a) : b;
}

static double conditional(struct parser *parser)
{
    formula_use *use = parser->use;
    double condition = expression_before(parser, ',');
    parser->use = !isnan(condition) && condition != 0 ? use : NULL;
    double if_true = expression_before(parser, ',');
    parser->use = condition == 0 ? use : NULL;
    double if_false = expression_before(parser, ')');
    parser->use = use;
    return isnan(condition) ? NAN : condition != 0 ? if_true : if_false;
}

static double first_with_value(struct parser *parser)
{
    struct parser chosen = *parser;
    double result = NAN;
    parser->use = NULL;
    do {
        const char *start = parser->at;
        double value = expression(parser);
        if (!isfinite(result) && isfinite(value)) {
            result = value;
            chosen.at = start;
        }
    } while (take(parser, ','));
    parser->use = chosen.use;
    if (chosen.use && !parser->problem)
        expression(&chosen);
    return take(parser, ')') ? result : refuse(parser, "expected )");
}

static double number(struct parser *parser)
{
    char *end;
    if (!*parser->at || !strchr("0123456789.", *parser->at)) {
        bool is_word = (*parser->at | 0x20) >= 'a' && (*parser->at | 0x20) <= 'z';
        return refuse(parser, is_word ? "expected a {name} in braces, or min, max, if or first"
                                      : "expected a number or a {name}");
    }
    double value = parse_double(parser->at, &end);
    if (end == parser->at || !isfinite(value))
        return refuse(parser, "expected a finite number");
    parser->at = end;
    return value;
}

static double operand(struct parser *parser)
{
    if (take(parser, '{'))
        return named_input(parser);
    if (take(parser, '('))
        return expression_before(parser, ')');
    if (parser->problem)
        return NAN;
    if (formula_take_call(&parser->at, "min"))
        return extreme(parser, false);
    if (formula_take_call(&parser->at, "max"))
        return extreme(parser, true);
    if (formula_take_call(&parser->at, "if"))
        return conditional(parser);
    return formula_take_call(&parser->at, "first") ? first_with_value(parser) : number(parser);
}

static double signed_operand(struct parser *parser)
{
    return take(parser, '-') ? -operand(parser) : operand(parser);
}

static double product(struct parser *parser)
{
    double value = signed_operand(parser);
    for (;;) {
        if (take(parser, '*'))
            value *= signed_operand(parser);
        else if (take(parser, '/'))
            value /= signed_operand(parser);
        else
            return value;
    }
}

static double sum(struct parser *parser)
{
    double value = product(parser);
    for (;;) {
        if (take(parser, '+'))
            value += product(parser);
        else if (take(parser, '-'))
            value -= product(parser);
        else
            return value;
    }
}

static double expression(struct parser *parser)
{
    if (parser->depth == FORMULA_DEEPEST)
        return refuse(parser, "brackets are nested more than 63 deep");
    parser->depth++;
    double value = sum(parser);
    bool less = take(parser, '<');
    if (less || take(parser, '>')) {
        double other = sum(parser);
        value = isunordered(value, other) ? (double)NAN : less ? value < other : value > other;
    }
    parser->depth--;
    return value;
}

static double whole(struct parser *parser)
{
    double value = expression(parser);
    return *parser->at ? refuse(parser, "expected + - * or /") : value;
}

bool formula_trace(const char *formula, formula_input *input, formula_use *use, void *context, double *result)
{
    struct parser parser = {.at = formula, .input = input, .use = use, .context = context};
    *result = whole(&parser);
    return !parser.problem;
}

bool formula_evaluate(const char *formula, formula_input *input, void *context, double *result)
{
    return formula_trace(formula, input, NULL, context, result);
}

const char *formula_problem(const char *formula, const char **where)
{
    struct parser parser = {.at = formula};
    whole(&parser);
    *where = parser.where;
    return parser.problem;
}
