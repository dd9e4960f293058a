#include "multiply.h"

#include <ergmeter/bench.h>

ERG_BENCH(multiply)
{
    unsigned long x = 3;
    ERG_LOOP {
        x = multiply_1000(x);
    }
}

ERG_BENCH_MAIN()
