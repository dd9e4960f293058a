/* A triad, a pointer chase and OpenBLAS's dgemm, in many short regions so that some run undisturbed. */
#include <ergmeter.h>

#include <dlfcn.h>
#include <stdio.h>

enum { SLICES = 64, SLICE = 1 << 18, CELLS = SLICES * SLICE, HOPS = 4096, SIDE = 256 };
enum { ROW_MAJOR = 101, AS_IT_IS = 111 };

typedef void dgemm(int order, int a_form, int b_form, int m, int n, int k, double alpha, const double *a,
                   int lda, const double *b, int ldb, double beta, double *c, int ldc);

static double a[CELLS], b[CELLS], c[CELLS];

static const erg_region *begin(const char *kind, int number)
{
    char name[32];
    snprintf(name, sizeof(name), "%s %d", kind, number);
    const erg_region *region = erg_region_get(name);
    erg_region_begin(region);
    return region;
}

int main(void)
{
    void *library = dlopen("libopenblas.so.0", RTLD_NOW);
    dgemm *multiply = library ? (dgemm *)dlsym(library, "cblas_dgemm") : NULL;
    if (!multiply)
        return 77;
    for (size_t i = 0; i < CELLS; i++)
        a[i] = b[i] = c[i] = (double)((i * 1664525 + 1013904223) % CELLS);

    for (int slice = 0; slice < SLICES; slice++) {
        const erg_region *region = begin("triad", slice);
        erg_work(2.0 * SLICE, 16.0 * SLICE, 8.0 * SLICE);
        for (int i = slice * SLICE; i < (slice + 1) * SLICE; i++)
            a[i] = b[i] + 3 * c[i];
        erg_region_end(region);
    }
    size_t at = 0;
    for (int slice = 0; slice < SLICES; slice++) {
        const erg_region *region = begin("chase", slice);
        erg_work(0, 8.0 * HOPS, 0);
        for (int i = 0; i < HOPS; i++)
            at = (size_t)b[at];
        erg_region_end(region);
    }
    for (int slice = 0; slice < SLICES; slice++) {
        const erg_region *region = begin("dgemm", slice);
        erg_work(2.0 * SIDE * SIDE * SIDE, 16.0 * SIDE * SIDE, 8.0 * SIDE * SIDE);
        multiply(ROW_MAJOR, AS_IT_IS, AS_IT_IS, SIDE, SIDE, SIDE, 1, b, SIDE, c, SIDE, 0, a, SIDE);
        erg_region_end(region);
    }
    printf("%zu %g\n", at, a[CELLS - 1]);
    return 0;
}
