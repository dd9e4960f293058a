/* What fcycmm.h and fcycbmm.h take from the program. */
#include "erg_csapp_samples.h"

#ifdef ERGMETER_CSAPP_HAS_FCYC
#error "fcyc.h, fcycmm.h and fcycbmm.h each have their own fcyc: include only one of them in a file"
#endif
#define ERGMETER_CSAPP_HAS_FCYC

extern array ga, gb, gc;
void reset(array, int);

static __inline__ void erg_csapp_reset(void *n)
{
    reset(gc, *(int *)n);
}
