/* The tuner and the search on sweeps of real machines. The figures that this prints are those of
 * docs/replays.md. */
#include "base/util.h"
#include "support/replay.h"
#include "sweep/schedule.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

enum { SEEDS = 20, ITERATIONS = 300, MOST_ROWS = 4000, MOST_FIELDS = 7 };
enum { PROGRAMS = 11, CORES = 24, FREQUENCIES = 13, SETTINGS = CORES * FREQUENCIES };

static const struct conditions NOISY = {.noise = 0.02};

static struct row {
    char workload[128];
    double number[MOST_FIELDS]; /* the fields after the workload's */
} rows[MOST_ROWS];

static size_t read_rows(const char *name, int workload_fields)
{
    const char *captures = getenv("ERGMETER_TEST_CAPTURES");
    if (!captures || !*captures) {
        print_message("ERGMETER_TEST_CAPTURES is not set\n");
        skip();
    }
    char line[4096];
    snprintf(line, sizeof line, "%s/sweeps/%s.csv", captures, name);
    FILE *file = fopen(line, "r");
    assert_non_null(file);
    assert_non_null(fgets(line, sizeof line, file));
    size_t count = 0;
    for (; count < MOST_ROWS && fgets(line, sizeof line, file); count++) {
        char *at = line;
        for (int i = 0; i < workload_fields; i++)
            at += strcspn(at, ",") + 1;
        snprintf(rows[count].workload, sizeof rows[count].workload, "%.*s", (int)(at - line), line);
        for (int i = 0; i < MOST_FIELDS; i++)
            rows[count].number[i] = strtod(at + (*at == ','), &at);
    }
    fclose(file);
    return count;
}

static int by_workload_then_falling_limit(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    int order = strcmp(a->workload, b->workload);
    return order ? order : (a->number[0] < b->number[0]) - (a->number[0] > b->number[0]);
}

static struct truth truth_of(double seconds, double watts)
{
    return (struct truth){seconds, seconds * watts};
}

static void score_gpu(size_t count, uint64_t seed, struct score *score)
{
    for (size_t i = 0; i < count;) {
        struct surface surface = {.steps = {0, 1}};
        for (size_t first = i; i < count && strcmp(rows[i].workload, rows[first].workload) == 0; i++)
            surface.at[surface.steps[0]++][0] = truth_of(rows[i].number[1], rows[i].number[2]);
        score_tuner(score, &surface, NOISY, ITERATIONS, &seed);
    }
}

static void gpus_get_most_of_the_possible_saving(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        double possible;
    } GPUS[] = {{"gpu-power-cap/v100", 0.096},
                {"gpu-power-cap/a40", 0.120},
                {"gpu-power-cap/rtx6000", 0.115},
                {"gpu-power-cap/p100", 0.072}};
    for (size_t g = 0; g < COUNT_OF(GPUS); g++) {
        size_t count = read_rows(GPUS[g].name, 4);
        qsort(rows, count, sizeof *rows, by_workload_then_falling_limit);
        struct score all = {0};
        double share = INFINITY, run_within = 1, choice_within = 1;
        for (uint64_t seed = 1; seed <= SEEDS; seed++) {
            struct score before = all;
            score_gpu(count, seed, &all);
            double runs = all.runs - before.runs;
            share = fmin(share, (all.saving - before.saving) / (all.possible - before.possible));
            run_within = fmin(run_within, (all.run_within - before.run_within) / runs);
            choice_within = fmin(choice_within, (all.choice_within - before.choice_within) / runs);
        }
        print_score(GPUS[g].name, &all);
        printf("  %.1f%% of the possible. Worst seed: %.1f%%; within a point: run %.1f%%, choice %.1f%%\n",
               100 * all.saving / all.possible, 100 * share, 100 * run_within, 100 * choice_within);
        assert_true(fabs(all.possible / all.runs - GPUS[g].possible) < 0.0005);
        assert_true(share >= 0.8);
        assert_true(run_within >= 0.95);
        assert_true(choice_within >= 0.95);
        assert_true(least_coverage(&all) >= 0.95);
    }
}

/* By program, then rising cores, then rising frequency. */
static void read_parsec(struct truth grid[PROGRAMS][SETTINGS])
{
    assert_int_equal(read_rows("cpu-frequency/parsec-ivy-bridge-ep", 1), PROGRAMS * SETTINGS);
    for (int i = 0; i < PROGRAMS * SETTINGS; i++) {
        const double *number = rows[i].number;
        assert_int_equal(number[0], i % SETTINGS / FREQUENCIES + 1);
        assert_int_equal(number[1], 1200000 + i % FREQUENCIES * 100000);
        grid[i / SETTINGS][i % SETTINGS] = truth_of(1 / number[2], number[3]);
    }
}

static void score_parsec(const struct truth *program, int cores, uint64_t *seed, struct score *score)
{
    struct surface surface = {.steps = {FREQUENCIES, 1}};
    for (int step = 0; step < FREQUENCIES; step++)
        surface.at[step][0] = program[cores * FREQUENCIES - 1 - step];
    score_tuner(score, &surface, NOISY, ITERATIONS, seed);
}

static void parsec_loses_next_to_nothing(void **state)
{
    (void)state;
    static struct truth grid[PROGRAMS][SETTINGS];
    read_parsec(grid);
    struct score all_cores = {0}, fewer_cores = {0};
    double worst = INFINITY;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        uint64_t random = seed;
        double before = all_cores.saving;
        for (int program = 0; program < PROGRAMS; program++)
            score_parsec(grid[program], CORES, &random, &all_cores);
        worst = fmin(worst, (all_cores.saving - before) / PROGRAMS);
    }
    uint64_t random = 1;
    for (int program = 0; program < PROGRAMS; program++)
        for (int cores = 1; cores < CORES; cores++)
            score_parsec(grid[program], cores, &random, &fewer_cores);
    print_score("PARSEC, 24 cores", &all_cores);
    printf("  Worst seed: %.2f%%\n", 100 * worst);
    print_score("PARSEC, 1 to 23 cores", &fewer_cores);
    assert_true(worst >= -0.005);
    assert_true(fewer_cores.saving / fewer_cores.runs >= -0.005);
    assert_true(all_cores.run_within >= 0.95 * all_cores.runs);
}

static void clocks_of_another_gpu(void **state)
{
    (void)state;
    struct surface surface = {.steps = {read_rows("gpu-clock/rtx-a4000", 0), 1}};
    for (unsigned i = 0; i < surface.steps[0]; i++)
        surface.at[i][0] = truth_of(rows[i].number[2], rows[i].number[3]);
    static const double NOISES[] = {0.005, 0.02, 0.05};
    for (size_t n = 0; n < COUNT_OF(NOISES); n++) {
        struct score score = {0};
        uint64_t seed = 1;
        for (int i = 0; i < 200; i++)
            score_tuner(&score, &surface, (struct conditions){.noise = NOISES[n]}, ITERATIONS, &seed);
        char name[64];
        snprintf(name, sizeof name, "A4000, %g%% noise", 100 * NOISES[n]);
        print_score(name, &score);
        assert_true(score.saving > 0);
        assert_true(score.choice_within >= 0.95 * score.runs);
    }
}

/* The sweep's own schedule and choice run here, with this in place of its runner. */
static struct {
    const struct truth *program;
    size_t default_setting, runs;
    size_t pairs; /* for --confirm, or 0 */
    double noise;
    uint64_t seed;
} replayed;

static struct truth truth_at(size_t point)
{
    return replayed.program[point < SETTINGS ? point : replayed.default_setting];
}

int runner_run(struct runner *runner, size_t point, const struct settings *settings, struct trial *trial)
{
    (void)runner, (void)settings;
    struct truth seen = with_noise(truth_at(point), replayed.noise, &replayed.seed);
    *trial = (struct trial){.cost = {seen.seconds, seen.joules}, .energy_status = ERG_MEASURED};
    replayed.runs++;
    return 0;
}

int runner_give_up(struct runner *runner, const char *what, const char *how)
{
    (void)runner, (void)what, (void)how;
    abort();
}

void runner_forget(struct runner *runner)
{
    pool_free(&runner->scratch);
}

static void add_axis(struct sweep_grid *grid, const char *name, size_t count)
{
    struct axis *axis = &grid->axes[grid->axis_count++];
    *axis = (struct axis){.name = name, .unit = ""};
    axis->values = (struct names){pool_alloc(&grid->pool, count * sizeof(char *)), count};
    axis->numbers = pool_alloc(&grid->pool, count * sizeof(double));
    for (size_t i = 0; i < count; i++) {
        axis->values.items[i] = pool_printf(&grid->pool, "%zu", i + 1);
        axis->numbers[i] = (double)i + 1;
    }
}

/* Sums over sweeps, of the energy beyond the least within the bound. */
struct excess {
    double sum, worst, close;
};

static void add_excess(struct excess *excess, size_t point, double max_seconds)
{
    double least = INFINITY;
    for (size_t other = 0; other < SETTINGS; other++)
        if (truth_at(other).seconds <= max_seconds)
            least = fmin(least, truth_at(other).joules);
    double more = truth_at(point).joules / least - 1;
    excess->sum += more;
    excess->worst = fmax(excess->worst, more);
    excess->close += more <= 0.02;
}

static void print_excess(const char *name, struct excess excess, double sweeps)
{
    printf("  %-16s mean excess %.2f%%, worst %.2f%%, within 2%%: %.1f%%\n", name, 100 * excess.sum / sweeps,
           100 * excess.worst, 100 * excess.close / sweeps);
}

/* Where there is no candidate, or none is confirmed, the default stands in. */
static void replay_sweep(const struct sweep_grid *grid, struct excess *candidate, struct excess *answer)
{
    struct aim aim = USUAL_AIM;
    aim.most_pairs = replayed.pairs ? replayed.pairs : aim.most_pairs;
    struct runner runner = {.grid = grid};
    struct sweep_log log = {0};
    struct sweep_result result;
    assert_int_equal(log_open(&log, NULL, grid, &aim), 0);
    log.seed = (uint32_t)replayed.seed;
    assert_int_equal(schedule_run(&runner, &log, &aim, 0, &result), 0);
    assert_int_equal(result.tried, SETTINGS / 4);
    assert_int_not_equal(result.outcome, SWEEP_INCOMPLETE);
    double max_seconds = truth_at(SETTINGS).seconds * (1 + aim.max_slowdown);
    assert_true(truth_at(result_point(&result, result.best)).seconds <= max_seconds);
    add_excess(candidate, result_point(&result, result.candidate_count ? result.candidates : NULL),
               max_seconds);
    add_excess(answer, result_point(&result, result.best), max_seconds);
    pool_free(&result.pool);
    log_close(&log);
}

static void search_finds_the_least_energy_in_a_quarter_of_parsec(void **state)
{
    (void)state;
    static struct truth programs[PROGRAMS][SETTINGS];
    read_parsec(programs);
    struct sweep_grid grid = {.runs = USUAL_RUNS, .budget = SETTINGS / 4};
    add_axis(&grid, "threads", CORES);
    add_axis(&grid, "max-frequency", FREQUENCIES);
    assert_int_equal(grid_count_points(&grid), 0);
    static const struct {
        size_t default_cores;
        double noise, close;
        int seeds;
        size_t pairs;
    } CASES[] = {{CORES, 0, 1, 2, 0},
                 {1, 0.02, 0.95, SEEDS, 0},
                 {CORES, 0.02, 0.8, SEEDS, 0},
                 {CORES, 0.02, 0.85, SEEDS, 100}};
    for (size_t c = 0; c < COUNT_OF(CASES); c++) {
        struct excess candidate = {0}, answer = {0};
        double sweeps = PROGRAMS * CASES[c].seeds;
        replayed.runs = 0;
        replayed.pairs = CASES[c].pairs;
        replayed.noise = CASES[c].noise;
        replayed.default_setting = CASES[c].default_cores * FREQUENCIES - 1;
        for (int sweep = 0; sweep < PROGRAMS * CASES[c].seeds; sweep++) {
            replayed.program = programs[sweep % PROGRAMS];
            replayed.seed = sweep;
            replay_sweep(&grid, &candidate, &answer);
        }
        printf("search, default on %zu cores, %g%% noise: %.0f runs\n", CASES[c].default_cores,
               100 * CASES[c].noise, (double)replayed.runs / sweeps);
        print_excess("first candidate", candidate, sweeps);
        print_excess("answer", answer, sweeps);
        assert_true(candidate.close >= 0.9 * sweeps);
        assert_true(answer.sum / sweeps <= 0.01);
        assert_true(answer.close >= CASES[c].close * sweeps);
    }
    pool_free(&grid.pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gpus_get_most_of_the_possible_saving),
        cmocka_unit_test(parsec_loses_next_to_nothing),
        cmocka_unit_test(clocks_of_another_gpu),
        cmocka_unit_test(search_finds_the_least_energy_in_a_quarter_of_parsec),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
