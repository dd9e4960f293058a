/* Valid as C and as C++. Each benchmark whose name starts with "kept" must survive the optimiser. */
#include <ergmeter/bench.h>

struct wide {
    double parts[5];
};

ERG_BENCH(kept_real)
{
    double x = 3;
    ERG_LOOP {
        erg_opaque(x);
        erg_keep(1 / (1 + 1 / (1 + 1 / (1 + 1 / x))));
    }
}

ERG_BENCH_WITH(kept_struct, ERG_SIZE_LIST(7), ERG_BASELINE(kept_integer))
{
    struct wide wide = {{1, 2, 3, 4, 5}};
    ERG_LOOP {
        erg_opaque(wide);
        struct wide inverse;
        for (int i = 0; i < 5; i++)
            inverse.parts[i] = 1 / wide.parts[i];
        erg_keep(inverse);
    }
}

ERG_BENCH_WITH(kept_integer, ERG_SIZES(7, 7))
{
    size_t x = erg_bench_size(bench);
    ERG_LOOP {
        erg_opaque(x);
        erg_keep(1000003 / x / x / x);
    }
}

ERG_BENCH(kept_memory)
{
    char bytes[2000] = {0};
    const float constant = 1;
    volatile short shaky = 2;
    const char *pointer = bytes;
    erg_opaque(pointer);
    erg_keep(pointer), erg_keep(bytes), erg_keep(constant), erg_keep(shaky), erg_keep(1.0L), erg_keep("text");
    ERG_LOOP {
        for (size_t i = 0; i < sizeof(bytes); i++)
            bytes[i] = 1;
        erg_keep_memory();
    }
}

ERG_BENCH(folded)
{
    double x = 3;
    ERG_LOOP {
        erg_keep(1 / (1 + 1 / x));
    }
}
