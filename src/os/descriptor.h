#pragma once

/*
 * Moves a new descriptor out of the host program's way: off a closed standard stream, and above the numbers
 * that a program which closes everything would soon use again. A negative one passes through.
 */
int descriptor_aside(int fd);

/* Defined by the command, which shares the library's code but is nobody's guest. */
extern const _Bool is_ergmeter_command __attribute__((weak, visibility("hidden")));
