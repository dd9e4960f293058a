/* What the layer's files share. */
#ifndef CSAPP_LAYER_H
#define CSAPP_LAYER_H

#include <stdbool.h>

/* A program may have its own function of any old name. So each is weak, and the layer never calls one. */
#define OLD_NAME __attribute__((weak))

#pragma GCC visibility push(hidden)

/* The old calls cannot return an error, so this prints the cause and gives NaN. */
double erg_csapp_refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The rate that turns seconds into counts. It is measured on first use and then never changes. */
double erg_csapp_hertz(void);

/* The calling thread's user time, and the seconds that interrupts took since such a reading. */
double erg_csapp_compensation_start(void);
double erg_csapp_compensation(double start);

struct k_best {
    int k;
    double epsilon;
    int max_samples;
    bool compensate;
    bool clear_cache;
    int cache_bytes;
    int min_ticks;
    int min_calls;
    bool is_point_of_fit; /* the fit has its own way with outliers */
};

#define K_BEST_DEFAULTS                                               \
    {                                                                 \
        .k = 3, .epsilon = 0.01, .max_samples = 20, .min_ticks = 1000 \
    }

/* What the set_fcyc functions change. */
extern struct k_best erg_csapp_settings;

struct work {
    void (*run)(void *);
    void *argument;
    void (*prepare)(void *); /* or NULL */
};

/* The seconds of one call, and the same as a count. */
double erg_csapp_seconds(struct work work, struct k_best settings);
double erg_csapp_cycles(struct work work, struct k_best settings);

struct line {
    double slope;
    double intercept;
    double mean_error;
    double max_error;
};

struct line erg_csapp_fit(const double *x, const double *y, long count);

#pragma GCC visibility pop

#endif
