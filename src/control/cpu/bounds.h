/*
 * The minimum and maximum of a clock, for cores and uncores alike. Their knobs hold kHz, and their addresses
 * differ only in a last "min" or "max".
 */
#pragma once

#include "control/cpu/place.h"

enum bound { BOUND_MIN = 1, BOUND_MAX = 2, BOUND_BOTH = BOUND_MIN | BOUND_MAX };

/* Frequencies are in Hz. */
struct clock_domain {
    struct part part; /* several domains may lie in one package */
    const struct knob_driver *driver;
    const char *min_address, *max_address;
    double least, most;     /* what `min` and `max` stand for */
    double lowest, highest; /* what it takes, which is more where its true range is not known */
    bool top_will_rise;     /* since turbo is being switched on */
    const double *steps;    /* rising, if only these lie between least and most */
    size_t step_count;
    double grain; /* every frequency is a multiple of it */
};

struct clock_domains {
    struct clock_domain *items;
    size_t count;
};

struct clock_kind {
    const char *name; /* of the control that sets both bounds */
    /* At least one domain, or an error. `changes` is NULL for reading. */
    int (*find)(struct clock_domains *domains, const struct part *part, const struct change_list *changes,
                struct pool *pool);
};

int clock_domains_add(struct clock_domains *domains, const struct clock_domain *domain, struct pool *pool);

int bounds_get(const struct clock_kind *kind, enum bound bound, const struct part *part,
               struct control_states *states, struct pool *pool);
int bounds_plan(const struct clock_kind *kind, enum bound bound, const struct part *part, const char *value,
                struct change_list *changes);
/* Refuses a minimum above a maximum. Where only one of them was given, it takes the other along. */
int bounds_cross_check(struct change_list *changes, const struct knob_driver *driver);

/* For the drivers. */
bool bound_is_max(const char *address);
enum knob_stage bound_stage(const char *address, const char *now, const char *value);

/* Defines control_ID. */
#define BOUND_CONTROL(id, kind, bound, control_name, about_text, part_kinds, check)                \
    static int get_##id(const struct part *part, struct control_states *states, struct pool *pool) \
    {                                                                                              \
        return bounds_get(&(kind), bound, part, states, pool);                                     \
    }                                                                                              \
    static int plan_##id(const struct part *part, const char *value, struct change_list *changes)  \
    {                                                                                              \
        return bounds_plan(&(kind), bound, part, value, changes);                                  \
    }                                                                                              \
    const struct control control_##id = {.name = (control_name),                                   \
                                         .unit = "Hz",                                             \
                                         .about = (about_text),                                    \
                                         .parts = (part_kinds),                                    \
                                         .get = (bound) == BOUND_BOTH ? NULL : get_##id,           \
                                         .plan = plan_##id,                                        \
                                         .cross_check = (check)}
