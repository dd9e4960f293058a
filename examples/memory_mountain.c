/*
 * The memory mountain: how fast a core reads, by how much it reads again and again and how far apart. Going
 * down, the rate drops wherever the array outgrows a cache. Going right, less of each cache line is used.
 *
 *     cc -O2 memory_mountain.c $(pkg-config --cflags --libs ergmeter) -o memory_mountain
 */
#include <ergmeter/bench.h>

#include <stdio.h>

enum { SMALLEST = 16 << 10, LARGEST = 256 << 20 };

static uint64_t words[LARGEST / sizeof(uint64_t)];

struct point {
    size_t bytes, stride;
};

/* Four sums, so that the loads need not wait for one chain of adds. */
static uint64_t sum(size_t count, size_t stride)
{
    uint64_t sums[4] = {0};
    for (const uint64_t *at = words; at < words + count; at += 4 * stride) {
        sums[0] += at[0];
        sums[1] += at[stride];
        sums[2] += at[2 * stride];
        sums[3] += at[3 * stride];
    }
    return sums[0] + sums[1] + sums[2] + sums[3];
}

static void read_array(void *argument)
{
    const struct point *point = argument;
    erg_keep(sum(point->bytes / sizeof(uint64_t), point->stride));
}

/* Prints the best sample, since whatever else runs can only slow a sample down. */
static int print_rate(struct point point)
{
    struct erg_bench_options options = {.size = sizeof(options), .time = 0.005};
    erg_bench_results *results;
    int result = erg_bench_call(&results, "read", read_array, &point, &options);
    if (result == 0) {
        double seconds = erg_bench_value_find(erg_bench_results_at(results, 0), "wall-time")->min;
        printf("%8.1f", (double)point.bytes / (double)point.stride / seconds / 1e9);
    }
    erg_bench_results_free(results);
    return result;
}

int main(void)
{
    /* Memory that was never written is all one page of zeros, which fits any cache. */
    for (size_t i = 0; i < LARGEST / sizeof(uint64_t); i++)
        words[i] = i;

    printf("GB/s read, by size and by stride in 8-byte words\n%8s", "");
    for (size_t stride = 1; stride <= 16; stride *= 2)
        printf("%8zu", stride);
    for (size_t bytes = SMALLEST; bytes <= LARGEST; bytes *= 2) {
        printf("\n%4zu %s", bytes >> 20 ? bytes >> 20 : bytes >> 10, bytes >> 20 ? "MiB" : "KiB");
        for (size_t stride = 1; stride <= 16; stride *= 2)
            if (print_rate((struct point){bytes, stride}) < 0) {
                fprintf(stderr, "\n%s\n", erg_error());
                return 1;
            }
    }
    printf("\n");
    return 0;
}
