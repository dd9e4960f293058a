#include "meters/poller.h"

#include "base/error.h"
#include "os/clock.h"
#include "os/process.h"

#include <ergmeter.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>

static const double MOST_WATTS = 1e6;
/* Times to wait, each some periods and some seconds. */
static const double FRESH_PERIODS = 2, FRESH_SLACK = 0.5;
static const double FIRST_PERIODS = 3, FIRST_SLACK = 5;
static const double AWAIT_STEP = 0.005;
static const double EXIT_PATIENCE = 0.5;

int poller_publish(struct poller *poller, double watts)
{
    if (!(watts >= 0))
        return fail(ERANGE, "it gave %g W, which means that it has no reading", watts);
    if (watts > MOST_WATTS)
        return fail(ERANGE, "it gave %.0f W, over the limit of 1 MW: is that another unit?", watts);
    pthread_mutex_lock(&poller->lock);
    poller->watts = watts;
    poller->read_at = clock_seconds();
    poller->has_reading = true;
    poller->has_failed = false;
    poller->problem[0] = '\0';
    pthread_mutex_unlock(&poller->lock);
    return 0;
}

void poller_expect_problem(struct poller *poller, const char *problem)
{
    pthread_mutex_lock(&poller->lock);
    if (!poller->has_failed)
        snprintf(poller->problem, sizeof(poller->problem), "%s", problem);
    pthread_mutex_unlock(&poller->lock);
}

static void note_failure(struct poller *poller)
{
    pthread_mutex_lock(&poller->lock);
    poller->has_failed = true;
    snprintf(poller->problem, sizeof(poller->problem), "%s", erg_error());
    pthread_mutex_unlock(&poller->lock);
}

static bool is_abandoned(struct poller *poller)
{
    pthread_mutex_lock(&poller->lock);
    bool abandoned = poller->is_abandoned;
    pthread_mutex_unlock(&poller->lock);
    return abandoned;
}

static void *keep_polling(void *argument)
{
    struct poller *poller = argument;
    while (!is_abandoned(poller)) {
        double due = clock_seconds() + poller->period;
        if (poller->poll(poller) < 0)
            note_failure(poller);
        clock_sleep(fmax(0, due - clock_seconds()));
    }
    return NULL;
}

void poller_start(struct poller *poller)
{
    pthread_t thread;
    pthread_mutex_init(&poller->lock, NULL);
    if (thread_start_background(&thread, keep_polling, poller) < 0)
        note_failure(poller);
    else
        pthread_detach(thread);
}

int poller_await(struct poller *poller, double started)
{
    double patience = FIRST_PERIODS * poller->period + FIRST_SLACK;
    pthread_mutex_lock(&poller->lock);
    while (!poller->has_reading && !poller->has_failed && clock_seconds() < started + patience) {
        pthread_mutex_unlock(&poller->lock);
        clock_sleep(AWAIT_STEP);
        pthread_mutex_lock(&poller->lock);
    }
    int result = 0;
    if (!poller->has_reading && poller->has_failed)
        result = fail(EIO, "%s: %s", poller->label, poller->problem);
    else if (!poller->has_reading)
        result = fail(ETIMEDOUT, "%s: no reading in %.2g s%s%s", poller->label, patience,
                      *poller->problem ? ": " : "", poller->problem);
    poller->is_abandoned = result < 0;
    pthread_mutex_unlock(&poller->lock);
    return result;
}

bool poller_latest(struct poller *poller, double *watts, char problem[PROBLEM_MAX])
{
    double limit = FRESH_PERIODS * poller->period + FRESH_SLACK;
    pthread_mutex_lock(&poller->lock);
    bool fresh = poller->has_reading && !poller->has_failed && clock_seconds() - poller->read_at <= limit;
    *watts = poller->watts;
    if (!fresh && *poller->problem)
        snprintf(problem, PROBLEM_MAX, "%s", poller->problem);
    else if (!fresh)
        snprintf(problem, PROBLEM_MAX, "none came for over %.2g s: it is down, or slower than --meter-period",
                 limit);
    pthread_mutex_unlock(&poller->lock);
    return fresh;
}

void poller_shut_out(pthread_rwlock_t *library_lock)
{
    struct timespec deadline = clock_timespec(clock_calendar() + EXIT_PATIENCE);
    pthread_rwlock_timedwrlock(library_lock, &deadline);
}
