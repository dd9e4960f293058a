// The regions of outside.c, in C++11.
#include <ergmeter.hpp>

int main()
{
    const erg::scope outer("outer");
    const erg_region *inner = erg_region_get("inner");

    for (int i = 0; i < 3; i++) {
        const erg::scope scope(inner);
        erg_work(1, 8, 8);
    }
    ERG_SCOPE("scope");
}
