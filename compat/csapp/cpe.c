#include "layer.h"

#include <cpe.h>
#include <ergmeter/bench.h>
#include <math.h>
#include <stdlib.h>

enum { USUAL_POINTS = 100, MOST_POINTS = 1000000, PASSES = 5 };
static const double USUAL_BIAS = 0.3;

/* One of the two functions is set. */
struct call {
    void (*of_long)(long);
    void (*of_int)(int);
    long count;
};

struct points {
    long size;
    double *counts;
    double *costs;
};

static void run_call(void *argument)
{
    const struct call *call = argument;
    if (call->of_long)
        call->of_long(call->count);
    else
        call->of_int((int)call->count);
}

static void choose_counts(struct points *points, long most, sample_t method, double bias)
{
    /* The same counts every time, without touching the program's random numbers. */
    unsigned short state[3] = {1, 2, 3};
    double least = floor(bias * most);
    for (long i = 0; i < points->size; i++) {
        double place = method == UNI_SAMPLE ? (double)i / (points->size - 1) : erand48(state);
        points->counts[i] = round(least + place * (most - least));
        points->costs[i] = INFINITY;
    }
}

static double faster_rate(double hertz)
{
    double now;
    return erg_core_frequency(&now) == 0 ? fmax(hertz, now) : hertz;
}

/*
 * A busy spell can outlast all the samples of a point, so later passes measure those above the line again.
 * Nobody divides the result by mhz(), so it uses the core's rate during these passes.
 */
static struct line measure_line(struct call call, struct points *points)
{
    struct k_best settings = erg_csapp_settings;
    settings.is_point_of_fit = true;
    struct line line = {0};
    erg_csapp_hertz(); /* also wakes an idle core */
    double hertz = faster_rate(0);
    bool measured = true;
    for (int pass = 0; pass < PASSES && measured && !isnan(line.slope); pass++) {
        measured = false;
        for (long i = 0; i < points->size; i++) {
            double expected = line.slope * points->counts[i] + line.intercept;
            if (pass > 0 && points->costs[i] <= expected * (1 + settings.epsilon))
                continue;
            call.count = (long)points->counts[i];
            double seconds = erg_csapp_seconds((struct work){.run = run_call, .argument = &call}, settings);
            if (isnan(seconds))
                return (struct line){.slope = NAN};
            points->costs[i] = fmin(points->costs[i], seconds);
            measured = true;
        }
        hertz = faster_rate(hertz);
        line = erg_csapp_fit(points->counts, points->costs, points->size);
    }
    hertz = hertz ? hertz : erg_csapp_hertz();
    for (long i = 0; i < points->size; i++)
        points->costs[i] *= hertz;
    line.slope *= hertz;
    line.intercept *= hertz;
    return line;
}

/* Spreadsheets and scripts read these rows by their labels. */
static void print_points(FILE *file, const struct points *points, struct line line)
{
    fputs("Cnt\t0", file);
    for (long i = 0; i < points->size; i++)
        fprintf(file, "\t%.0f", points->counts[i]);
    fputs("\nCycs.\t", file);
    for (long i = 0; i < points->size; i++)
        fprintf(file, "\t%.2f", points->costs[i]);
    fprintf(file, "\nInterp.\t%.2f", line.intercept);
    for (long i = 0; i < points->size; i++)
        fprintf(file, "\t%.2f", line.slope * points->counts[i] + line.intercept);
    fputc('\n', file);
}

static double find(struct call call, long samples, FILE *file, sample_t method, double bias, long verbose)
{
    if (call.count < 1)
        return erg_csapp_refuse("maxcnt is %ld, and must be 1 or more", call.count);
    if (samples < 2 || samples > MOST_POINTS)
        return erg_csapp_refuse("samples is %ld, and must be from 2 to %d", samples, MOST_POINTS);
    if (!(bias >= 0 && bias < 1))
        return erg_csapp_refuse("bias is %g, and must be 0 or more and under 1", bias);
    if (method != UNI_SAMPLE && method != RAN_SAMPLE)
        return erg_csapp_refuse("the sampling method is %d, and must be UNI_SAMPLE or RAN_SAMPLE",
                                (int)method);
    double *numbers = calloc(2 * samples, sizeof(*numbers));
    if (!numbers)
        return erg_csapp_refuse("no memory for %ld samples", samples);
    struct points points = {samples, numbers, numbers + samples};
    choose_counts(&points, call.count, method, bias);
    struct line line = measure_line(call, &points);
    if (file && verbose && !isnan(line.slope)) {
        if (verbose > 1)
            print_points(file, &points, line);
        fprintf(file, "cpe\t%.2f\tovhd\t%.2f\tavgerr\t%.3f\tmaxerr\t%.3f\n", line.slope, line.intercept,
                line.mean_error, line.max_error);
    }
    free(numbers);
    return line.slope;
}

static double measure(struct call call)
{
    return erg_csapp_cycles((struct work){.run = run_call, .argument = &call}, erg_csapp_settings);
}

OLD_NAME double find_cpe(elem_fun_t f, long maxcnt)
{
    return find((struct call){.of_long = f, .count = maxcnt}, USUAL_POINTS, NULL, RAN_SAMPLE, USUAL_BIAS, 0);
}

OLD_NAME double find_cpe_full(elem_fun_t f, long maxcnt, long samples, FILE *data_file, sample_t smethod,
                              double bias, long verbose)
{
    return find((struct call){.of_long = f, .count = maxcnt}, samples, data_file, smethod, bias, verbose);
}

OLD_NAME double measure_function(elem_fun_t f, long cnt)
{
    return measure((struct call){.of_long = f, .count = cnt});
}

OLD_NAME double erg_csapp_find_cpe_int(void (*f)(int), int maxcnt)
{
    return find((struct call){.of_int = f, .count = maxcnt}, USUAL_POINTS, NULL, RAN_SAMPLE, USUAL_BIAS, 0);
}

OLD_NAME double erg_csapp_find_cpe_full_int(void (*f)(int), int maxcnt, int samples, FILE *data_file,
                                            sample_t smethod, double bias, int verbose)
{
    return find((struct call){.of_int = f, .count = maxcnt}, samples, data_file, smethod, bias, verbose);
}

OLD_NAME double erg_csapp_measure_function_int(void (*f)(int), int cnt)
{
    return measure((struct call){.of_int = f, .count = cnt});
}
