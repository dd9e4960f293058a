/*
 * Solves a Poisson problem by conjugate gradients, with a region around each kernel.
 *
 *     cc -O2 solver.c $(pkg-config --cflags --libs ergmeter) -lm -o solver
 *     ergmeter run -- ./solver
 */
#include <ergmeter.h>

#include <math.h>
#include <stdio.h>

enum { SIDE = 400, CELLS = SIDE * SIDE, MOST_ITERATIONS = 2000 };

static double solution[CELLS], residual[CELLS], direction[CELLS], product[CELLS];

static double dot(const double *a, const double *b)
{
    ERG_SCOPE("dot");
    erg_work(2.0 * CELLS, 2.0 * CELLS * sizeof(double), 0);
    double sum = 0;
    for (int i = 0; i < CELLS; i++)
        sum += a[i] * b[i];
    return sum;
}

/* y = a x + b y */
static void update(double *y, double a, const double *x, double b)
{
    ERG_SCOPE("update");
    erg_work(3.0 * CELLS, 2.0 * CELLS * sizeof(double), CELLS * sizeof(double));
    for (int i = 0; i < CELLS; i++)
        y[i] = a * x[i] + b * y[i];
}

static void stencil(double *out, const double *in)
{
    ERG_SCOPE("stencil");
    erg_work(5.0 * CELLS, CELLS * sizeof(double), CELLS * sizeof(double));
    for (int row = 1; row < SIDE - 1; row++)
        for (int i = row * SIDE + 1; i < (row + 1) * SIDE - 1; i++)
            out[i] = 4 * in[i] - in[i - 1] - in[i + 1] - in[i - SIDE] - in[i + SIDE];
}

int main(void)
{
    erg_begin("setup");
    for (int row = 1; row < SIDE - 1; row++)
        for (int i = row * SIDE + 1; i < (row + 1) * SIDE - 1; i++)
            residual[i] = direction[i] = 1;
    erg_end("setup");

    erg_begin("solve");
    int iterations = 0;
    double error = dot(residual, residual);
    for (; iterations < MOST_ITERATIONS && sqrt(error) > 1e-6; iterations++) {
        stencil(product, direction);
        double step = error / dot(direction, product);
        update(solution, step, direction, 1);
        update(residual, -step, product, 1);
        double next_error = dot(residual, residual);
        update(direction, 1, residual, next_error / error);
        error = next_error;
    }
    erg_end("solve");

    printf("residual %.1e after %d iterations\n", sqrt(error), iterations);
    return 0;
}
