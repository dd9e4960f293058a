/* A user's program, built outside the project against an installed or embedded library. */
#include <ergmeter.h>

/* The library has internal functions of these names, which must not clash in a static link. */
int fail(void)
{
    return 0;
}

int pool_alloc(void)
{
    return 0;
}

int main(void)
{
    const erg_region *inner = erg_region_get("inner");

    erg_begin("outer");
    for (int i = 0; i < 3; i++) {
        erg_region_begin(inner);
        erg_work(1, 8, 8);
        erg_region_end(inner);
    }
    {
        ERG_SCOPE("scope");
    }
    erg_end("outer");
    return fail() + pool_alloc();
}
