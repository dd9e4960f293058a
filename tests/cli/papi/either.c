/* Compiled twice into one program: as DESCRIBE=real with PAPI's header, and with ergmeter's and a main. */
#include <papi.h>
#include <stdio.h>

void real(void);

void DESCRIBE(void)
{
    int before = PAPI_is_initialized();
    int accepted = PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT;
    printf("%d %d %s\n", before, accepted, PAPI_strerror(PAPI_ENOEVNT));
}

#ifdef ERGMETER_PAPI_H
int main(void)
{
    DESCRIBE();
    real();
    return 0;
}
#endif
