/* Times known work through the CS:APP layer. Each argument names a check, which prints NAME VALUE lines. */
#include <clock.h>
#include <cpe.h>
#include <fcyc.h>
#include <fcyc2.h>
#include <fsecs.h>
#include <ftimer.h>
#include <lsquare.h>

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#if defined(__x86_64__)
#define ADD "add %1, %0\n"
#define MULTIPLY "imul %1, %0\n"
#define LOOP(body) ".p2align 6\n1:\n.rept 10\n" body ".endr\nsub $10, %2\njg 1b"
#elif defined(__aarch64__)
#define ADD "add %0, %0, %1\n"
#define MULTIPLY "mul %0, %0, %1\n"
#define LOOP(body) "1:\n.rept 100\n" body ".endr\nsubs %2, %2, 100\nb.gt 1b"
#else
#define LOOP(body) ""
#endif

enum { NODES = 2048, NODE_WORDS = 16, NODE_STEP = 1237 };

static volatile long odd = 0x9E3779B9;
static int calls;
static size_t nodes[NODES][NODE_WORDS];

static void show(const char *name, double value)
{
    printf("%s %.12g\n", name, value);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static void spin(double seconds)
{
    for (double start = now(); now() - start < seconds;)
        ;
}

static void adds(long count)
{
    long step = odd, sum = step;
    __asm__ volatile(LOOP(ADD) : "+&r"(sum), "+&r"(step), "+&r"(count) : : "cc");
}

static void multiplies(long count)
{
    long step = odd, product = step;
    __asm__ volatile(LOOP(MULTIPLY) : "+&r"(product), "+&r"(step), "+&r"(count) : : "cc");
}

static void chains(void)
{
    show("add", find_cpe(adds, 10000));
    show("multiply", find_cpe(multiplies, 10000));
    show("thousand-multiplies", measure_function(multiplies, 1000));
}

static void *read_others_counter(void *seconds)
{
    *(double *)seconds = get_counter() / mhz(0) / 1e6;
    start_counter();
    return NULL;
}

/* Every count lies between two readings of the system's clock, however busy the machine is. */
static void counter(void)
{
    double hertz = mhz(0) * 1e6, before = now();
    start_counter();
    start_timer();
    double after = now();
    usleep(20000);
    show("least", now() - after);
    fflush(stdout);
    if (fork() == 0) {
        show("child", dget_counter() / hertz);
        fflush(stdout);
        _exit(0);
    }
    wait(NULL);
    pthread_t thread;
    double seconds;
    pthread_create(&thread, NULL, read_others_counter, &seconds);
    pthread_join(thread, NULL);
    show("thread", seconds);
    show("overhead", ovhd());
    show("parent", get_counter() / mhz_full(0, 1000) / 1e6);
    show("timer", get_timer());
    double stopped = stop_counter();
    show("most", now() - before);
    usleep(1000);
    show("since-stop", get_counter() - stopped);
}

static void interrupt(int number)
{
    (void)number;
    spin(25e-6); /* NOLINT(bugprone-signal-handler,cert-sig30-c): it only reads the clock */
}

/* Signals stand in for interrupts, and take at least 5% of the time. */
static void compensation(void)
{
    signal(SIGALRM, interrupt);
    ualarm(500, 500);
    start_comp_counter();
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 10;)
        spin(1e-3);
    double plain = stop_counter();
    ualarm(0, 0);
    show("taken-off", (plain - get_comp_counter()) / mhz(0) / 1e6);
}

static void spin_for(void *seconds)
{
    calls++;
    spin(*(double *)seconds);
}

static int spin_product(int first, int second)
{
    spin(first * second * 1e-6);
    return 0;
}

static void functions(void)
{
    double seconds = 200e-6, hertz = mhz(0) * 1e6;
    init_fsecs();
    show("fcyc", fcyc(spin_for, &seconds) / hertz);
    show("fcyc_v", fcyc_v(spin_for, (void **)&seconds) / hertz);
    show("fsec", fsec(spin_for, &seconds));
    show("fsecs", fsecs(spin_for, &seconds));
    show("fcyc2", fcyc2(spin_product, 10, 20, 0) / hertz);
    show("fcyc2_tod", fcyc2_tod(spin_product, 10, 20, 0) / hertz);
    show("fcyc2_full", fcyc2_full(spin_product, 10, 20, 0, 3, 0.01, 20, 1) / hertz);
    show("fcyc2_full_tod", fcyc2_full_tod(spin_product, 10, 20, 0, 3, 0.01, 20, 0) / hertz);
    show("get_min", get_min() / hertz);
    double interval = INFINITY, day = INFINITY;
    for (int i = 0; i < 20; i++) {
        interval = fmin(interval, ftimer_itimer(spin_for, &seconds, 2));
        day = fmin(day, ftimer_gettod(spin_for, &seconds, 2));
    }
    show("ftimer_itimer", interval);
    show("ftimer_gettod", day);
}

static void count_call(void *unused)
{
    (void)unused;
    calls++;
}

static void show_calls(const char *name, double (*measure)(test_funct, void *), test_funct f)
{
    double seconds = 20e-6;
    calls = 0;
    measure(f, &seconds);
    show(name, calls);
}

static void sampling(void)
{
    set_fcyc_epsilon(1e9);
    show_calls("calls-to-agree", fcyc, spin_for);
    show("converged", erg_csapp_converged());
    show("has-converged", has_converged(3, 1e9, 20));
    show("not-yet", has_converged(4, 1e9, 20));
    show_calls("calls-of-fsec", fsec, spin_for);
    set_fcyc_min_ticks(1000000);
    show_calls("calls-to-fill", fcyc, count_call);
    set_fcyc_min_ticks(1000);
    show("empty", fcyc(count_call, NULL));
    set_fcyc_k(21);
    show_calls("calls-to-give-up", fcyc, spin_for);
    show("unconverged", !erg_csapp_converged());
    show("gave-up", has_converged(21, 1e9, 20));
    show("ordered", err(1) == 0 && err(2) <= err(20) && err(20) > 0);
    set_fcyc_k(256);
    set_fcyc_maxsamples(300);
    set_fcyc_min_reps(2);
    show_calls("calls-in-pairs", fcyc, spin_for);
}

static int chase(int count, int unused)
{
    size_t at = unused;
    for (int i = 0; i < count; i++)
        at = nodes[at][0];
    return (int)at;
}

static void chase_all(void *end)
{
    *(int *)end = chase(NODES, 0);
}

static void caches(void)
{
    /* One cycle through all the nodes, in no order that a prefetcher knows. */
    for (size_t i = 0; i < NODES; i++)
        nodes[i][0] = (i * NODE_STEP + 1) % NODES;
    int end;
    double warm = fcyc2(chase, NODES, 0, 0);
    show("fcyc2-cold", fcyc2_full(chase, NODES, 0, 1, 3, 0.01, 5, 0) / warm);
    set_fcyc_clear_cache(1);
    set_fcyc_maxsamples(5);
    show("fcyc-cold", fcyc(chase_all, &end) / warm);
    set_fcyc_cache_size(1 << 12);
    set_fcyc_cache_block(32);
    show("small-sweep", fcyc(chase_all, &end) / warm);
}

static void lines(void)
{
    double x[] = {1e9, 1e9 + 1, 1e9 + 2}, near[] = {0, 1, 2}, y[] = {1, 5, 3};
    show("slope", ls_slope(x, y, 3));
    show("intercept", ls_intercept(near, y, 3));
    show("mean-error", ls_error(near, y, 3, LS_AVG));
    show("max-error", ls_error(near, y, 3, LS_MAX));
}

static void table(void)
{
    find_cpe_full(adds, 10000, 3, stdout, UNI_SAMPLE, 0.5, 2);
}

static void mistakes(void)
{
    double same[] = {0.1, 0.1, 0.1};
    show("k", fcyc2_full(spin_product, 0, 0, 0, 0, 0.01, 20, 0));
    show("epsilon", fcyc2_full(spin_product, 0, 0, 0, 3, NAN, 20, 0));
    show("maxsamples", fcyc2_full(spin_product, 0, 0, 0, 3, 0.01, 0, 0));
    show("calls", ftimer_gettod(count_call, NULL, 0));
    show("maxcnt", find_cpe(adds, 0));
    show("samples", find_cpe_full(adds, 100, 1, NULL, UNI_SAMPLE, 0.3, 0));
    show("bias", find_cpe_full(adds, 100, 10, NULL, UNI_SAMPLE, 1, 0));
    show("line", ls_slope(same, same, 3));
    set_fcyc_clear_cache(1);
    set_fcyc_cache_size(-1);
    show("cache", find_cpe(adds, 100));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } checks[] = {{"chains", chains},       {"counter", counter},   {"compensation", compensation},
                  {"functions", functions}, {"sampling", sampling}, {"caches", caches},
                  {"lines", lines},         {"table", table},       {"mistakes", mistakes}};
    for (int i = 1; i < argc; i++)
        for (size_t check = 0; check < sizeof(checks) / sizeof(*checks); check++)
            if (strcmp(argv[i], checks[check].name) == 0)
                checks[check].run();
    return 0;
}
