/* The present values of controls. */
#pragma once

#include "control/setting_name.h"

struct control_reading {
    struct setting_name name;   /* with the part that this reading is of */
    struct control_state state; /* unless it is missing */
    const char *missing;        /* "CAUSE; FIX", or just the cause; NULL if it was read */
    int error;                  /* if it is missing */
    bool is_whole;              /* the name had no part; once folded, one reading stands for every domain */
};

/* A zeroed struct is empty. */
struct control_readings {
    struct pool pool;
    struct control_reading *items;
    size_t count;
};

/*
 * Adds a reading for each domain of NAME[.PART], or of every control for NULL. A control that the machine
 * lacks gives one that is missing. Returns 0, or an error from fail() for a wrong name.
 */
int control_readings_add(struct control_readings *readings, const char *key);
/* Joins the domains of a control that read the same. */
void control_readings_fold(struct control_readings *readings);
void control_readings_free(struct control_readings *readings);

/* As `set` takes it. */
const char *control_reading_value(const struct control_reading *reading, struct pool *pool);
