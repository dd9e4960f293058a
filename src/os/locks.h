/* File locks. Functions return 0 or a negative errno, -ETIMEDOUT after `patience` seconds. */
#pragma once

#include <stdbool.h>

/* A mark stays on a file until it is cleared, or every copy of the descriptor is closed. */
int mark_set(int fd);
void mark_clear(int fd);
bool mark_is_set(int fd);

/* Among processes. Forked children do not inherit it, and closing any descriptor of the file ends it. */
int lock_for_process(int fd, double patience);

/* Among threads too, each with a descriptor of its own. */
int lock_folder(int fd, double patience);
void unlock_folder(int fd);
