/* The product is right only if the result was reset before each call. */
typedef double array[8][9];

#ifdef BLOCKED
#include "fcycbmm.h"
#define SIZES int n, int bsize
#define MEASURE(f) fcyc(f, 8, 4, 0)
#else
#include "fcycmm.h"
#define SIZES int n
#define MEASURE(f) fcyc(f, 8, 0)
static const int bsize = 4;
#endif

array ga, gb, gc;

void reset(array c, int n)
{
    c[n - 1][0] = 0;
}

static void multiply(array a, array b, array c, SIZES)
{
    c[n - 1][0] += (a[0][0] - b[0][0]) * bsize;
}

int main(void)
{
    test_funct f = multiply;
    ga[0][0] = 5;
    gb[0][0] = 2;
    return !(MEASURE(f) == get_min() && gc[7][0] == 12);
}
