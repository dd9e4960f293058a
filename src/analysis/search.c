#include "analysis/search.h"

#include "base/error.h"

#include <math.h>
#include <stdlib.h>

struct search {
    struct search_options options;
    size_t points, tried, best;
    double least;
    bool seen[];
};

int search_open(struct search **search, const struct search_options *options)
{
    size_t points = 1;
    for (size_t axis = 0; axis < options->axis_count; axis++)
        points *= options->axes[axis].count;
    struct search *s = *search = calloc(1, sizeof *s + points);
    if (!s)
        return fail_no_memory();
    s->options = *options;
    s->points = points;
    s->least = INFINITY;
    return 0;
}

void search_close(struct search *search)
{
    free(search);
}

bool search_next(struct search *s, size_t *point)
{
    if (s->tried >= s->points || s->tried >= s->options.budget)
        return false;
    *point = (s->options.seed + s->tried * 2654435761U) % s->points;
    while (s->seen[*point])
        *point = (*point + 1) % s->points;
    return true;
}

void search_observe(struct search *s, size_t point, double seconds, double joules)
{
    if (point >= s->points || s->seen[point])
        return;
    s->seen[point] = true;
    s->tried++;
    double cost = s->options.goal == SEARCH_TIME     ? seconds
                  : s->options.goal == SEARCH_ENERGY ? joules
                                                     : joules * seconds;
    if (seconds > 0 && cost > 0 && cost < s->least &&
        (s->options.max_seconds == 0 || seconds <= s->options.max_seconds)) {
        s->least = cost;
        s->best = point;
    }
}

bool search_best(struct search *s, size_t *point)
{
    *point = s->best;
    return isfinite(s->least);
}
