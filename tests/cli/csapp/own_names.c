/* Keeps its own declarations, and has other uses for some of the layer's names. */
#include <err.h>

#ifdef ERGMETER_CSAPP_NO_EXTRAS
#include <clock.h>
#include <fcyc.h>
#else
void start_counter();
double get_counter();
double mhz(int verbose);
double fcyc(void (*f)(void *), void *argp);
void set_fcyc_k(unsigned long k);
#endif

int fsec = 1;

int get_timer(int number)
{
    return number + fsec;
}

void stop_counter(const char *why)
{
    errx(1, "%s", why);
}

static void nothing(void *argument)
{
    (void)argument;
}

int main(void)
{
    set_fcyc_k(1);
    start_counter();
    if (!(fcyc(nothing, 0) > 0 && get_counter() > 0 && mhz(0) > 0 && get_timer(1) == 2))
        stop_counter("wrong");
    err(42, "the C library's");
}
