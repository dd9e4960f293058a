/* Option structs that start with their size, from programs built against an older or newer header. */
#pragma once

#include <stddef.h>

/* Members that `given` lacks become 0, as do all for NULL. Returns 0, or an error from fail(). */
int copy_options(void *options, size_t size, const void *given, const char *struct_name);
