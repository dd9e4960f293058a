/* What `ergmeter noise` finds, the parts that find it, and its forms. */
#pragma once

#include "analysis/gaps.h"
#include "base/pool.h"
#include "base/text.h"

#include <ergmeter.h>

struct setting {
    const char *name;
    const char *value;  /* NULL if it cannot be read */
    const char *reason; /* why not */
    bool adds_noise;
    const char *effect, *fix; /* if it does */
};

/* The rest of the machine during the spin. NaN where /proc/stat did not tell. */
struct surroundings {
    double other_cpus; /* CPUs' worth of time that other tasks used */
    double stolen;     /* the share of this CPU's time that a hypervisor took */
    bool hides_steal;  /* a virtual machine that has seen none since it started */
};

struct noise {
    struct pool pool;
    int cpu;
    struct erg_value *values;
    size_t value_count;
    struct gap_totals gaps;
    struct surroundings surroundings;
    struct setting *settings;
    size_t setting_count;
};

/* The lengths of work whose delay is given, as the values delay.NAME.median and delay.NAME.p95. */
struct work_length {
    const char *name, *label;
    double seconds;
};
enum { WORK_LENGTHS = 4 };
extern const struct work_length work_lengths[WORK_LENGTHS];

/* With a reason, the value is unavailable. The strings must outlive the result. */
void noise_add(struct noise *noise, const char *name, double value, const char *unit, enum erg_status status,
               const char *reason);
/* NULL if there is none of that name. */
const struct erg_value *noise_find(const struct noise *noise, const char *name, ...) PRINTF_LIKE(2, 3);
/* NaN if it is missing or unavailable. */
double noise_number(const struct erg_value *value);

/* In this order, on a thread that is pinned to the CPU. noise_spin returns 0, or an error from fail(). */
void noise_measure_clocks(struct noise *noise);
int noise_spin(struct noise *noise, double seconds);
void noise_measure_switch(struct noise *noise);
void noise_read_settings(struct noise *noise);

/* The answer, in a few sentences that each end a line. */
void noise_answer(const struct noise *noise, struct text *out);
void noise_render_text(const void *result, struct text *out);
void noise_render_json(const void *result, struct text *out);
void noise_render_csv(const void *result, struct text *out);
