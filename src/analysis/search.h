/* Looks for the best point of a grid by trying only some of them. What it proposes depends only on the
 * options and the observations so far, in their order, so a search resumes by observing them again.
 * docs/replays.md gives the method. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SEARCH_MAX_AXES 16
#define SEARCH_MAX_POINTS 1000000
#define SEARCH_MAX_BUDGET 10000

enum search_goal { SEARCH_ENERGY, SEARCH_ENERGY_DELAY, SEARCH_TIME };

struct search_axis {
    size_t count;
    bool ordered; /* neighbouring values behave alike, in either direction: frequencies, but not governors */
};

/* A point is a number below the product of the counts, in which the last axis varies fastest. */
struct search_options {
    const struct search_axis *axes; /* copied */
    size_t axis_count;
    size_t budget; /* how many points to try */
    enum search_goal goal;
    double max_seconds; /* the slowdown bound, from the default's time; 0 for none */
    uint64_t seed;
};

struct search;

/* Returns 0, -EINVAL, -E2BIG or -ENOMEM, with the message set. */
int search_open(struct search **search, const struct search_options *options);
void search_close(struct search *search);

/* An untried point; false when the budget or the grid is used up. It changes only in search_observe(). */
bool search_next(struct search *search, size_t *point);

/* Takes a point's typical time and energy; any point will do, proposed or not. A time, or an energy that the
 * goal needs, that is not positive and finite marks the point as failed. A point seen before is ignored. */
void search_observe(struct search *search, size_t point, double seconds, double joules);
