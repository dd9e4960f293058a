// Measures a sort from inside the program, and prints the program's own region totals.
//
//     c++ -O2 meter.cpp $(pkg-config --cflags --libs ergmeter) -o meter && ./meter
#include <ergmeter.hpp>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <random>
#include <vector>

static void measure_sort()
{
    std::vector<unsigned> numbers(1000000);
    {
        erg::scope region("fill");
        std::generate(numbers.begin(), numbers.end(), std::minstd_rand(std::random_device()()));
    }

    erg::meter meter("cpu-time,instructions,energy");
    meter.start();
    {
        erg::scope region("sort");
        std::sort(numbers.begin(), numbers.end());
    }
    meter.stop();

    for (const char *channel : {"wall-time", "cpu-time", "instructions", "energy"}) {
        const erg_value &value = meter[channel];
        if (value.status == ERG_UNAVAILABLE)
            std::printf("%-13s unavailable: %s\n", channel, value.reason);
        else
            std::printf("%-13s %g %s (%s)\n", channel, value.value, value.unit,
                        erg_status_name(value.status));
    }
}

int main()
{
    try {
        erg_enable(nullptr);
        measure_sort();
    } catch (const std::exception &error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
    erg_totals *totals = nullptr;
    if (erg_totals_read(&totals, ERG_TOTALS_MERGED) == 0)
        erg_totals_print(totals, stdout);
    erg_totals_free(totals);
}
