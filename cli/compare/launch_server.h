/* The small process behind a launcher, and the memory through which it is given a job. */
#pragma once

#include "compare/launcher.h"

#include <stdalign.h>
#include <stdatomic.h>

enum { ORDER_ROOM = 8 << 20 };

/* It lies at the same address in both processes, so it can hold pointers. */
struct launch_order {
    struct job job; /* `variables` is the whole environment */
    bool held;
    _Atomic pid_t child;
    int error;
    const char *failed; /* the step of the setup that gave the error, or NULL */
    uint64_t exec_ns;
    struct rusage at_exec;
    size_t used;
    alignas(16) char room[ORDER_ROOM];
};

struct launch_server {
    struct launch_order *order;
    int socket;
    sigset_t blocked; /* when ergmeter began */
};

/* Starts a job for each byte on the socket, until that is closed. Exits with an errno if it cannot. */
_Noreturn void launch_server_run(struct launch_server *server, int output);
