/*
 * Runs this library's code in a new process, with a session of its own and every signal blocked. It is no
 * child of the host's, and it is started by exec: a fork would share a huge host's memory, its threads'
 * locks, and the state of GPU libraries, which do not survive one.
 */
#pragma once

/* The new process has /dev/null as its standard streams, and the two descriptors under these numbers. */
enum { DETACHED_FIRST_FD = 3, DETACHED_SECOND_FD = 4 };

/*
 * libergmeter.so is run by the dynamic loader, from its entry point. Any other program or library that holds
 * this code is loaded afresh, and one of its constructors must take over when it sees a variable of
 * `added`, each a NAME=VALUE. `dropped` are prefixes of the host's variables to leave out. Both lists end
 * with NULL. Both descriptors must be above DETACHED_SECOND_FD. Returns 0, or a negative errno.
 */
int detached_start(const char *name, void (*entry)(void), const char *const *added,
                   const char *const *dropped, int first_fd, int second_fd);

/* In the new process: takes the name, and closes what else the host left open. */
void detached_settle(const char *name);
