/* The thread that reads a board's ledgers when they are due. */
#pragma once

#include "core/board.h"

/* A record is brought up to date this often, so that a kill loses less than a second. */
#define CHECKPOINT_PERIOD 0.5

/* When the next is due. At first they come at doubling times, so that a short life is not lost whole. */
double checkpoint_after(double start, double now);

struct sampler {
    struct board *board;
    void (*checkpoint)(void *context); /* optional; called on the sampler's thread */
    void *context;
    pthread_t thread;
    pid_t started_in; /* the process that has the thread, or 0 */
    atomic_bool stopping;
};

/* Starts no thread if there is nothing to do. Returns 0, or an error from fail(). */
int sampler_start(struct sampler *sampler);
void sampler_stop(struct sampler *sampler);
