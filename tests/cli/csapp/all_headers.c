/* Valid as C89 and as C++. The macros that pick a variant also shape its calls. */
#include "clock.h"
#include "cpe.h"
#include "fcyc.h"
#include "fcyc2.h"
#include "fsecs.h"
#include "ftimer.h"
#include "lsquare.h"

#ifdef ERGMETER_CSAPP_CPE_INT
typedef int count;
#else
typedef long count;
#endif

static int wrong;
static long seven = 7;
static count largest;

static void of_pointer(ERGMETER_CSAPP_FCYC_ARG *pointer)
{
    wrong |= (void *)pointer != &seven;
}

static ERGMETER_CSAPP_FCYC2_RESULT of_two(int first, int second)
{
    wrong |= first != 3 || second != 4;
#ifndef RETURNS_NOTHING
    return 0;
#endif
}

static void of_count(count n)
{
    largest = n > largest ? n : largest;
}

int main(void)
{
    test_funct f = of_pointer;
    wrong |= RATE != mhz_full(0, 2);
    wrong |= !(fcyc(f, (ERGMETER_CSAPP_FCYC_ARG *)&seven) > 0);
    wrong |= !(fcyc2(of_two, 3, 4, 0) > 0 && err(1) == 0);
    find_cpe_full(of_count, 50, 5, NULL, UNI_SAMPLE, 0.3, 0);
    return wrong || largest != 50 || timer_resolution != 1e-9;
}
