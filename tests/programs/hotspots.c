/* Spends known CPU time in known functions: hotspots MODE MILLISECONDS [ARGUMENT]. */
#include <ergmeter.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline)) static
/* After a call, so that it does not become a jump. */
#define STAY() __asm__ volatile("")
/* `mark` keeps the compiler from merging equal functions. */
#define SPIN(ms, mark)                                              \
    for (double until = now_ms() + (ms); now_ms() < until;)         \
        for (volatile int turn = 0; turn < 150000 + (mark); turn++) \
    STAY()

static double budget;
static const char *argument;

static long long clock_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static double now_ms(void)
{
    return (double)clock_ns(CLOCK_THREAD_CPUTIME_ID) * 1e-6;
}

APART void heavy(void)
{
    SPIN(0.75 * budget, 1);
}

APART void light(void)
{
    SPIN(0.25 * budget, 2);
}

APART void *calls_heavy(void *unused)
{
    heavy();
    STAY();
    return unused;
}

APART void calls_light(void)
{
    light();
    STAY();
}

APART void split(void)
{
    budget /= 2;
    for (int round = 0; round < 2; round++) {
        calls_heavy(NULL);
        calls_light();
    }
    STAY();
}

/* The region is open on another thread than the one that is heavy. */
APART void threads(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, calls_heavy, NULL);
    erg_begin("chosen");
    calls_light();
    erg_end("chosen");
    pthread_join(thread, NULL);
}

APART void forks(void)
{
    if (fork() == 0) {
        calls_heavy(NULL);
        _exit(0);
    }
    calls_light();
    wait(NULL);
}

APART void inside(void)
{
    for (volatile int turn = 0; turn < 1000; turn++)
        STAY();
}

APART void outside(void)
{
    for (volatile int turn = 0; turn < 1001; turn++)
        STAY();
}

/* Calls of a microsecond or two. */
APART void brief(void)
{
    for (double until = now_ms() + budget; now_ms() < until;)
        for (int round = 0; round < 100; round++) {
            erg_begin("chosen");
            erg_begin("chosen");
            erg_end("chosen");
            inside();
            erg_end("chosen");
            erg_begin("other");
            outside();
            erg_end("other");
        }
}

APART void descend(int levels)
{
    volatile char room[1024];
    room[levels] = 0;
    if (levels)
        descend(levels - 1);
    else
        heavy();
    room[0] = room[levels];
}

APART void deep(void)
{
    descend(40);
    calls_light();
    STAY();
}

APART void handler(int number)
{
    (void)number;
    split();
    STAY();
}

APART void signalled(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
    raise(SIGUSR1);
    STAY();
}

APART void clocks(void)
{
    for (double until = now_ms() + budget; now_ms() < until;)
        for (int round = 0; round < 1000; round++)
            clock_ns(CLOCK_MONOTONIC);
}

APART void touch(char *pages, size_t count)
{
    for (size_t page = 0; page < count; page++)
        ((volatile char *)pages)[page * (size_t)getpagesize()] = 1;
}

/* As many page faults as the budget says. */
APART void faults(void)
{
    size_t size = (size_t)budget * (size_t)getpagesize();
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, size, MADV_NOHUGEPAGE);
    touch(pages, (size_t)budget);
    STAY();
}

/* Runs x86-64 code that it names `argument`, only afterwards. Prints the map's path. */
APART void jit(void)
{
    /* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xE5, 0x48, 0xFF, 0xCF, 0x75, 0xFB, 0x5D, 0xC3};
    void *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof(code));
    mprotect(page, sizeof(code), PROT_READ | PROT_EXEC);
    for (double until = now_ms() + budget; now_ms() < until;)
        ((void (*)(long))page)(1000000);
    char path[32];
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "we");
    fprintf(map, "%p b replaced\n\nnot a line\n%p b %s\r\n1 2", page, page, argument);
    fclose(map);
    puts(path);
}

/* Of the counter in the file `argument`: see tests/shims/simulated_rapl.c. */
static void set_power(long long watts)
{
    static long long count;
    static long long since;
    static long long before;
    long long now = clock_ns(CLOCK_MONOTONIC);
    count = since ? count + (now - since) * before / 1000 : 1000000000;
    int fd = open(argument, O_WRONLY | O_CLOEXEC);
    dprintf(fd, "model %20lld %20lld %6lld %6lld %20lld %12d", count, now, watts, before, 262143328850LL,
            1000);
    close(fd);
    since = now;
    before = watts;
}

APART void hot(void)
{
    set_power(90);
    for (double until = (double)clock_ns(CLOCK_MONOTONIC) + budget * 5e5;
         (double)clock_ns(CLOCK_MONOTONIC) < until;)
        inside();
}

APART void cool(void)
{
    set_power(30);
    for (double until = (double)clock_ns(CLOCK_MONOTONIC) + budget * 5e5;
         (double)clock_ns(CLOCK_MONOTONIC) < until;)
        outside();
}

APART void power(void)
{
    hot();
    cool();
    STAY();
}

/* The profiler, which is the parent, cannot empty its buffers meanwhile. */
APART void stall(void)
{
    kill(getppid(), SIGSTOP);
    split();
    kill(getppid(), SIGCONT);
}

int main(int argc, char **argv)
{
#define MODE(name)  \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {MODE(split),  MODE(threads), MODE(forks), MODE(brief), MODE(deep), MODE(signalled),
                 MODE(clocks), MODE(faults),  MODE(jit),   MODE(power), MODE(stall)};
    for (size_t i = 0; argc > 2 && i < sizeof(modes) / sizeof(*modes); i++) {
        if (strcmp(argv[1], modes[i].name) != 0)
            continue;
        budget = strtod(argv[2], NULL);
        argument = argv[3];
        modes[i].run();
        return 0;
    }
    return 2;
}
