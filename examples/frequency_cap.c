/*
 * Sums a large array at full speed and then with the cores at their lowest clock. The loop mostly waits for
 * memory, so see whether the lower clock saves more power than it costs time.
 *
 *     cc -O2 frequency_cap.c $(pkg-config --cflags --libs ergmeter) -o frequency_cap
 *     sudo ergmeter run -- ./frequency_cap
 */
#include <ergmeter/tune.h>

#include <stdio.h>

enum { WORDS = 1 << 24, PASSES = 20 };

static unsigned long words[WORDS];

static unsigned long sum_in(const char *region)
{
    unsigned long sum = 0;
    erg_begin(region);
    for (int pass = 0; pass < PASSES; pass++)
        for (int i = 0; i < WORDS; i++)
            sum += words[i]++;
    erg_end(region);
    return sum;
}

static int report_failure(void)
{
    fprintf(stderr, "%s\n", erg_error());
    return 1;
}

int main(void)
{
    for (int i = 0; i < WORDS; i++)
        words[i] = (unsigned long)i;
    unsigned long sum = sum_in("as it was");

    erg_settings *cap;
    if (erg_settings_apply(&cap, "frequency=min", NULL) < 0)
        return report_failure();
    sum += sum_in("lowest clock");
    if (erg_settings_restore(cap) < 0)
        return report_failure();

    printf("%lu\n", sum);
    return 0;
}
