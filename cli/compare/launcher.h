/*
 * Starts commands, one at a time, from a small process that was forked early. Linux counts the memory of the
 * process that calls exec into the new program's peak, so ergmeter cannot use vfork itself, and fork is slow.
 * The commands are still ergmeter's own children.
 */
#pragma once

#include "base/text.h"
#include "core/source.h"
#include "os/setup.h"

#include <sched.h>
#include <signal.h>

struct job {
    const char *path;
    const char *const *arguments; /* ends with NULL */
    const char *const *variables; /* NAME=VALUE, over ergmeter's environment; ends with NULL; may be NULL */
    const cpu_set_t *affinity;    /* may be NULL */
    size_t affinity_size;
    const struct setup *setup; /* may be NULL */
};

enum { OUTPUT_KEPT = 8192 };

struct launcher {
    pid_t pid;
    struct launch_order *order; /* shared with it */
    int socket, output, signals;
    size_t pipe_size;
    int interrupt;  /* the signal that asked ergmeter to end, or 0 */
    bool continued; /* ergmeter was stopped for a while; the caller clears it */

    /* Of the last job. */
    bool running; /* or not yet reaped */
    struct command_times times;
    bool stopped;           /* it wanted the terminal, and was killed */
    bool left_processes;    /* in its process group */
    char tail[OUTPUT_KEPT]; /* a ring with the end of its output */
    uint64_t output_bytes;
};

/* Call it first, while the process is small and has no threads. These return 0, or an error from fail(). */
int launcher_open(struct launcher *launcher);
/* With `held`, the job waits before its exec until launcher_wait, and *held is its process id. */
int launcher_start(struct launcher *launcher, const struct job *job, pid_t *held);
/* Until it has exited. After an interrupt, ends its process group and fails with EINTR. */
int launcher_wait(struct launcher *launcher);
/* `kills_rest` ends what is left of its process group. Fails with ECHILD, saying how, unless it succeeded. */
int launcher_reap(struct launcher *launcher, bool kills_rest);
/* All three, for a job that is not measured. */
int launcher_run(struct launcher *launcher, const struct job *job);
/* Fails with EINTR after an interrupt. */
int launcher_sleep(struct launcher *launcher, double seconds);
/* Appends the end of the last job's output, made safe for a terminal. */
void launcher_output(const struct launcher *launcher, struct text *out);
void launcher_close(struct launcher *launcher);

/* For jobs side by side, a launcher each. The first one takes the signals. Jobs cannot be held. */
enum { MOST_LAUNCHERS = 26 };
int launchers_open(struct launcher *launchers, size_t count);
/* As launcher_wait, until one of the running jobs has exited. An interrupt ends them all. */
int launcher_wait_any(struct launcher *launchers, size_t count, size_t *which);
/* Kills the jobs that still run. */
void launchers_close(struct launcher *launchers, size_t count);
