/*
 * Adding up a matrix by rows and by columns. The order does not matter while it fits the nearest cache.
 * Beyond that, a walk down a column fetches a whole cache line for each number, and loses it before the next
 * column.
 *
 *     cc -O2 rows_and_columns.c $(pkg-config --cflags --libs ergmeter) -o rows_and_columns
 */
#include <ergmeter/bench.h>

enum { SMALL = 32 /* 8 KiB */, LARGE = 1024 /* 8 MiB */ };
enum order { BY_ROWS, BY_COLUMNS };

static double cells[LARGE * LARGE];

static void add_up(erg_bench *bench, size_t side, enum order order)
{
    for (size_t i = 0; i < side * side; i++)
        cells[i] = (double)i;
    size_t outer_step = order == BY_ROWS ? side : 1;
    size_t inner_step = order == BY_ROWS ? 1 : side;
    ERG_LOOP {
        double sum = 0;
        for (size_t i = 0; i < side; i++)
            for (size_t j = 0; j < side; j++)
                sum += cells[i * outer_step + j * inner_step];
        erg_keep(sum);
    }
}

ERG_BENCH(small_rows)
{
    add_up(bench, SMALL, BY_ROWS);
}

ERG_BENCH_WITH(small_columns, ERG_BASELINE(small_rows))
{
    add_up(bench, SMALL, BY_COLUMNS);
}

ERG_BENCH(large_rows)
{
    add_up(bench, LARGE, BY_ROWS);
}

ERG_BENCH_WITH(large_columns, ERG_BASELINE(large_rows))
{
    add_up(bench, LARGE, BY_COLUMNS);
}

ERG_BENCH_MAIN()
