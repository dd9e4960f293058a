/* 1,000 dependent multiplications: 3,000 core cycles on Intel Core and AMD Zen. */
#pragma once

static inline unsigned long multiply_1000(unsigned long x)
{
#if defined(__x86_64__)
    __asm__ volatile(".rept 1000\nimul %0, %0\n.endr" : "+r"(x) : : "cc");
#else
    __asm__ volatile(".rept 1000\nmul %0, %0, %0\n.endr" : "+r"(x));
#endif
    return x;
}
