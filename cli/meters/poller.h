/* One outside meter: the thread that polls it, and its latest reading. It lasts as long as the process. */
#pragma once

#include "base/pool.h"

#include <pthread.h>
#include <stdbool.h>

enum { PROBLEM_MAX = 512 };

struct poller {
    int number;        /* the K of energy.node.K */
    double period;     /* seconds */
    const char *label; /* for messages and records, so without secrets */
    struct pool pool;

    /* Publishes one reading, or many. It may block. Returns 0, or an error from fail(). */
    int (*poll)(struct poller *poller);
    void *state;

    pthread_mutex_t lock; /* guards the rest; never held while waiting */
    double watts, read_at;
    bool has_reading, has_failed, is_abandoned;
    char problem[PROBLEM_MAX];
};

/* Each sets `label`, `poll` and `state`, or returns an error from fail() that does not repeat `spec`. */
int snmp_prepare(struct poller *poller, const char *spec);
int redfish_prepare(struct poller *poller, const char *spec);
int shell_prepare(struct poller *poller, const char *spec);

/* For `poll`. Fails for a value that no machine draws. */
int poller_publish(struct poller *poller, double watts);
/* For `poll`: the cause to give if no reading comes in time. */
void poller_expect_problem(struct poller *poller, const char *problem);

void poller_start(struct poller *poller);
/* Waits for the first reading or failure. Without a reading it gives the meter up, and returns an error. */
int poller_await(struct poller *poller, double started);
/* Never waits. Without a fresh reading it returns false, and the cause in `problem`. */
bool poller_latest(struct poller *poller, double *watts, char problem[PROBLEM_MAX]);

/*
 * Pollers are never joined, so one may be inside a library when exit() takes that library apart. They hold
 * its lock during calls that do not wait, and an exit handler takes it for good with this.
 */
void poller_shut_out(pthread_rwlock_t *library_lock);
