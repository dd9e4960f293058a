/* fixed_work STEPS: so many dependent multiplications, for trials of `ergmeter compare`. */
#include <stdint.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    uint64_t value = 1;
    for (long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 0; steps > 0; steps--) {
        value = value * 6364136223846793005U + 1;
        __asm__ volatile("" : "+r"(value));
    }
    return 0;
}
