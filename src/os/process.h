/* This process and its threads. */
#pragma once

#include "base/pool.h"
#include "os/sysfs.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

pid_t thread_id(void);

/* A thread that receives none of the host's signals. Returns 0, or an error from fail(). */
int thread_start_background(pthread_t *thread, void *(*run)(void *), void *argument);

/* Whether the main thread has called pthread_exit and only `threads` others are left. */
bool process_is_down_to(int threads);
bool process_exists(pid_t pid);
/* Process ids mean the same only to processes for which this is equal. */
uint64_t process_id_space(void);
struct names process_arguments(struct pool *pool);

uint64_t random_id(void);

/* The fields of /proc/PID/stat, numbered from 1 as in proc(5), from the fourth on. */
enum { STAT_FIELDS = 21 };
bool parse_proc_stat(const char *line, char *state, uint64_t fields[STAT_FIELDS]);

/* Around system calls made on the host's thread: keeps its errno, and keeps it from being cancelled there. */
struct host_state {
    int error, cancellation;
};
struct host_state host_state_save(void);
void host_state_restore(struct host_state state);

/* Whether it lies in a read-only part of the program itself, which never changes and is never unloaded. */
bool is_program_constant(const void *address);
