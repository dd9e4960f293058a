/* Resident memory in bytes, as JSON: after 10^6 and 10^8 calls, and what a thread with a few regions adds. */
#include <ergmeter.h>

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 200 };

static pthread_barrier_t barrier;

/* Unlike statm, this is counted page by page when asked. */
static long resident(void)
{
    char line[256];
    long kibibytes = 0;
    FILE *rollup = fopen("/proc/self/smaps_rollup", "r");
    while (rollup && fgets(line, sizeof(line), rollup))
        if (strncmp(line, "Rss:", 4) == 0)
            kibibytes = strtol(line + 4, NULL, 10);
    if (rollup)
        fclose(rollup);
    return kibibytes * 1024;
}

static void call(long times)
{
    for (long i = 0; i < times; i++) {
        erg_begin("call");
        erg_end("call");
    }
}

static void *work_between_barriers(void *unused)
{
    static const char *const names[] = {"read", "parse", "solve", "check", "write"};
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
        erg_begin(names[i]);
        erg_end(names[i]);
    }
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

static long added_by_a_thread(void)
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, work_between_barriers, NULL) != 0)
            exit(1);
    pthread_barrier_wait(&barrier);
    long before = resident();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    long after = resident();
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return (after - before) / THREADS;
}

int main(void)
{
    resident();
    call(1000000);
    long early = resident();
    call(99000000);
    long late = resident();
    printf("{\"million\": %ld, \"hundred-million\": %ld, \"thread\": %ld}\n", early, late,
           added_by_a_thread());
    return 0;
}
