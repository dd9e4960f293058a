/*
 * papi_old_style MODE [EVENT...]: counts known work as programs for PAPI 5 do, and prints JSON. One unit of
 * work is 20 million instructions and 200 page faults. A step is [result, value of each event].
 */
#include <papi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST = 80, PAGES = 200 };

static int events[MOST], count;

static void work(long units)
{
    long turns = units * 10000000;
#if defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
#elif defined(__x86_64__)
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#else
    __asm__ volatile("1: addi %0, %0, -1; bnez %0, 1b" : "+r"(turns));
#endif
    long page = sysconf(_SC_PAGESIZE);
    size_t size = units * PAGES * page;
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += page)
        ((volatile char *)pages)[at] = 1;
    munmap(pages, size);
}

static void show(const char *step, int result, const long_long *values)
{
    printf("\"%s\": [%d", step, result);
    for (int i = 0; values && i < count; i++)
        printf(", %lld", values[i]);
    printf("], \"%s says\": \"%s\", ", step, PAPI_strerror(result));
}

static void *count_in_thread(void *step)
{
    long_long values[MOST] = {0};
    show("read in a new thread", PAPI_read_counters(values, count), NULL);
    PAPI_start_counters(events, count);
    work(5);
    /* It ends without stopping them. */
    show(step, PAPI_read_counters(values, count), values);
    return NULL;
}

static int lowest_free_descriptor(void)
{
    int fd = dup(STDOUT_FILENO);
    close(fd);
    return fd;
}

static void counters(void)
{
    long_long values[MOST] = {0};
    int first_free = lowest_free_descriptor();
    printf("\"counters\": %d, ", PAPI_num_counters());
    show("query", PAPI_query_event(events[0]), NULL);
    show("start", PAPI_start_counters(events, count), NULL);
    work(1);
    show("read", PAPI_read_counters(values, count), values);
    work(2);
    show("read again", PAPI_read_counters(values, count), values);
    work(1);
    show("start again", PAPI_start_counters(events, count), NULL);
    show("too short", PAPI_stop_counters(values, count - 1), NULL);
    show("accumulate", PAPI_accum_counters(values, count), values);
    work(4);
    show("stop", PAPI_stop_counters(values, count), values);
    show("stop again", PAPI_stop_counters(values, count), values);

    PAPI_start_counters(events, count);
    work(1);
    pthread_t thread;
    pthread_create(&thread, NULL, count_in_thread, "thread");
    pthread_join(thread, NULL);
    show("beside the thread", PAPI_read_counters(values, count), values);
    PAPI_shutdown();
    printf("\"leaked\": %d, ", lowest_free_descriptor() - first_free);
}

static void restarts(void)
{
    long_long values[MOST] = {0};
    PAPI_start_counters(events, count);
    show("stop unread", PAPI_stop_counters(NULL, 0), NULL);
    PAPI_start_counters((int[]){PAPI_CA_SNP}, 1);
    PAPI_accum_counters(values, count);
    show("restart", PAPI_start_counters(events, count), NULL);
    work(1);
    show("sum with a hole", PAPI_accum_counters(values, count), values);
    values[0] = 0;
    show("new sum", PAPI_accum_counters(values, count), NULL);
    PAPI_stop_counters(NULL, count);
}

static void across_fork(void)
{
    long_long values[MOST] = {0};
    PAPI_start_counters(events, count);
    fflush(stdout);
    if (fork() == 0) {
        show("inherited", PAPI_stop_counters(values, count), NULL);
        PAPI_start_counters(events, count);
        work(3);
        show("child", PAPI_stop_counters(values, count), values);
        fflush(stdout);
        _exit(0);
    }
    wait(NULL);
    show("parent", PAPI_stop_counters(values, count), NULL);
}

static void rates(void)
{
    float real_time;
    float cpu_time;
    float rate;
    long_long total;
    count = 1;
    show("flops", PAPI_flops(&real_time, &cpu_time, &total, &rate), &total);
    PAPI_stop_counters(NULL, 0);
    show("first", PAPI_ipc(&real_time, &cpu_time, &total, &rate), &total);
    work(1);
    PAPI_ipc(&real_time, &cpu_time, &total, &rate);
    work(2);
    int result = PAPI_ipc(&real_time, &cpu_time, &total, &rate);
    show("ipc", result, &total);
    if (result == PAPI_OK)
        printf("\"rate\": %f, \"times\": [%f, %f], ", rate, real_time, cpu_time);
    show("flips", PAPI_flips(&real_time, &cpu_time, &total, &rate), NULL);
    show("stop", PAPI_stop_counters(NULL, 0), NULL);
}

static void regions(void)
{
    show("stray end", PAPI_hl_region_end("outer"), NULL);
    int begun = PAPI_hl_region_begin("outer");
    for (int i = 0; i < 3; i++) {
        PAPI_hl_region_begin("inner");
        work(1);
        PAPI_hl_region_end("inner");
    }
    show("misspelt end", PAPI_hl_region_end("Outer"), NULL);
    show("end", PAPI_hl_region_end("outer"), NULL);
    show("begin", begun, NULL);
}

static void clocks(void)
{
    long_long (*const readers[])(void) = {PAPI_get_real_nsec, PAPI_get_real_usec, PAPI_get_real_cyc,
                                          PAPI_get_virt_nsec, PAPI_get_virt_usec, PAPI_get_virt_cyc};
    long_long values[MOST] = {0};
    count = sizeof(readers) / sizeof(*readers);
    for (int i = 0; i < count; i++)
        values[i] = -readers[i]();
    work(2);
    usleep(100000);
    for (int i = 0; i < count; i++)
        values[i] += readers[i]();
    show("clocks", PAPI_OK, values);
}

/* With events enough to fill the PMU in a region, those of the counter calls have to take turns. */
static void crowded(void)
{
    long_long values[MOST] = {0};
    PAPI_start_counters(events, count);
    PAPI_hl_region_begin("crowd");
    work(3);
    PAPI_hl_region_end("crowd");
    show("stop", PAPI_stop_counters(values, count), values);
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc > MOST || PAPI_is_initialized() || PAPI_library_init(0) != PAPI_EINVAL ||
        PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT ||
        PAPI_is_initialized() != PAPI_LOW_LEVEL_INITED || PAPI_thread_init(pthread_self) != PAPI_OK ||
        PAPI_thread_id() != pthread_self())
        return 2;
    for (; count < argc - 2; count++) {
        char name[PAPI_MAX_STR_LEN];
        if (PAPI_event_name_to_code(argv[count + 2], &events[count]) != PAPI_OK ||
            PAPI_event_code_to_name(events[count], name) != PAPI_OK || strcmp(name, argv[count + 2]) != 0) {
            PAPI_perror("name");
            return 1;
        }
    }
    const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"counters", counters}, {"fork", across_fork}, {"rates", rates},      {"regions", regions},
                 {"clocks", clocks},     {"crowded", crowded},  {"restarts", restarts}};
    printf("{");
    for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++)
        if (strcmp(argv[1], modes[i].name) == 0)
            modes[i].run();
    printf("\"level\": %d}\n", PAPI_is_initialized());
    return 0;
}
