#include "sweep/result.h"

#include "analysis/paired.h"
#include "base/error.h"

#include <math.h>
#include <string.h>

/* Less is not worth a confirmation. */
static const double LEAST_SAVING = 0.01;
/* A switch of frequency takes up to a millisecond at each edge. */
static const double SHORTEST_REGION = 2e-3;

/* ---- Points and regions ---- */

struct samples {
    double seconds[MOST_RUNS], joules[MOST_RUNS];
    size_t times, energies;
};

static void samples_add(struct samples *samples, struct cost cost)
{
    if (!isnan(cost.seconds) && samples->times < MOST_RUNS)
        samples->seconds[samples->times++] = cost.seconds;
    if (!isnan(cost.joules) && samples->energies < MOST_RUNS)
        samples->joules[samples->energies++] = cost.joules;
}

static struct cost samples_quantile(struct samples *samples, double share)
{
    sort_values(samples->seconds, samples->times);
    sort_values(samples->joules, samples->energies);
    return (struct cost){sorted_quantile(samples->seconds, samples->times, share),
                         sorted_quantile(samples->joules, samples->energies, share)};
}

static int doubt_of(const struct trial *trial)
{
    return 2 * (int)trial->energy_status + (trial->energy_reason != NULL);
}

static void summarise_point(struct sweep_result *result, size_t point)
{
    const struct trials *trials = &result->log->points[point];
    struct point_result *summary = &result->points[point];
    struct samples samples;
    samples.times = samples.energies = 0;
    summary->failure = trials_failure(trials);
    for (size_t i = 0; !summary->failure && i < trials->count; i++) {
        const struct trial *trial = &trials->items[i];
        samples_add(&samples, trial->cost);
        if (!result->energy_doubt || doubt_of(trial) > doubt_of(result->energy_doubt))
            result->energy_doubt = trial;
    }
    result->costs[point] = samples_quantile(&samples, 0.5);
    summary->least = samples_quantile(&samples, 0);
    summary->most = samples_quantile(&samples, 1);
    summary->scaling = (struct scaling){NAN, NAN};
    result->tried += trials->count && point < result->grid->size;
    if (trials->count || point == result->grid->default_point)
        result->has_all_runs &= summary->failure || trials->count >= result->grid->runs;
}

static void find_scaling(struct sweep_result *result)
{
    const struct sweep_grid *grid = result->grid;
    result->threads_axis = NO_CHOICE;
    for (size_t a = 0; a < grid->axis_count; a++)
        if (strcmp(grid->axes[a].name, "threads") == 0 && grid->axes[a].unit &&
            grid->axes[a].values.count > 1)
            result->threads_axis = a;
    if (result->threads_axis == NO_CHOICE)
        return;
    const struct axis *axis = &grid->axes[result->threads_axis];
    size_t fewest = 0, stride = grid_stride(grid, result->threads_axis);
    for (size_t i = 0; i < axis->values.count; i++)
        fewest = axis->numbers[i] < axis->numbers[fewest] ? i : fewest;
    for (size_t point = 0; axis->numbers[fewest] > 0 && point < grid->size; point++) {
        size_t index = grid_index(grid, point, result->threads_axis);
        size_t base = point - index * stride + fewest * stride;
        result->points[point].scaling = strong_scaling(axis->numbers[fewest], result->costs[base].seconds,
                                                       axis->numbers[index], result->costs[point].seconds);
    }
}

static struct cost region_median(const struct trials *trials, const char *name)
{
    struct samples samples;
    samples.times = samples.energies = 0;
    for (size_t i = 0; i < trials->count; i++)
        for (size_t r = 0; r < trials->items[i].region_count; r++)
            if (strcmp(trials->items[i].regions[r].name, name) == 0)
                samples_add(&samples, trials->items[i].regions[r].cost);
    return trials_failure(trials) ? NO_COST : samples_quantile(&samples, 0.5);
}

static size_t best_within(const struct sweep_result *result, const struct cost *costs, double max_seconds)
{
    struct cost reference = costs[result->grid->default_point];
    return tradeoff_best(costs, result->grid->size, reference, result->aim.goal,
                         fmin(max_seconds, reference.seconds * (1 + result->aim.max_slowdown)), LEAST_SAVING);
}

static void summarise_regions(struct sweep_result *result)
{
    const struct sweep_grid *grid = result->grid;
    const struct trials *of_default = &result->log->points[grid->default_point];
    size_t count = of_default->count ? of_default->items[0].region_count : 0;
    result->regions = pool_alloc(&result->pool, (count + 1) * sizeof(*result->regions));
    for (size_t r = 0; result->regions && r < count; r++) {
        const struct region_cost *first = &of_default->items[0].regions[r];
        struct cost *costs = pool_alloc(&result->pool, grid->point_count * sizeof(*costs));
        if (!costs)
            return;
        for (size_t point = 0; point < grid->point_count; point++)
            costs[point] = region_median(&result->log->points[point], first->name);
        bool is_too_short = costs[grid->default_point].seconds < SHORTEST_REGION * first->calls;
        result->regions[result->region_count++] = (struct region_result){
            first->name, costs, is_too_short ? NO_CHOICE : best_within(result, costs, INFINITY),
            is_too_short};
    }
}

size_t run_off_length(const struct sweep_grid *grid)
{
    return grid->budget * (grid->runs - 1) / 2;
}

/* A search gathers points that are nearly as good as each other, and a few runs cannot tell them apart. */
static void find_finalists(struct sweep_result *result)
{
    const struct sweep_grid *grid = result->grid;
    struct cost *costs = pool_alloc(&result->pool, grid->point_count * sizeof(*costs));
    size_t done = 0;
    for (size_t point = 0; costs && point < grid->point_count; point++) {
        size_t count = result->log->points[point].count;
        done += count > grid->runs ? count - grid->runs : 0;
        costs[point] = result->costs[point];
    }
    /* The default is one of them, since a lucky median of its own would hide every saving. */
    double max_seconds = result->costs[grid->default_point].seconds * (1 + result->aim.max_slowdown);
    size_t point = grid->default_point;
    while (costs && point != NO_CHOICE && result->finalist_count < MOST_FINALISTS &&
           done++ < run_off_length(grid)) {
        result->finalists[result->finalist_count++] = point;
        costs[point] = NO_COST;
        point = tradeoff_best(costs, grid->size, (struct cost){INFINITY, INFINITY}, result->aim.goal,
                              max_seconds, 0);
    }
    /* The default alone has nobody to run against. */
    if (point == NO_CHOICE && result->finalist_count == 1)
        result->finalist_count = 0;
    result->has_all_runs = !result->finalist_count;
}

enum search_goal goal_in_reach(const struct aim *aim, struct cost of_default)
{
    return isnan(of_default.joules) && !aim->goal_is_given ? SEARCH_TIME : aim->goal;
}

int result_summarise(struct sweep_result *result, const struct sweep_grid *grid, const struct sweep_log *log,
                     const struct aim *aim)
{
    *result = (struct sweep_result){.grid = grid, .log = log, .aim = *aim, .has_all_runs = true};
    result->costs = pool_alloc(&result->pool, grid->point_count * sizeof(*result->costs));
    result->points = pool_alloc(&result->pool, grid->point_count * sizeof(*result->points));
    result->on_front = pool_alloc(&result->pool, grid->point_count * sizeof(*result->on_front));
    if (result->pool.failed)
        return fail_no_memory();
    for (size_t point = 0; point < grid->point_count; point++) {
        summarise_point(result, point);
        result->has_energy |= !isnan(result->costs[point].joules);
    }
    result->has_all_runs &= result->tried >= (grid->budget ? grid->budget : grid->size);
    if (log->points[grid->default_point].count)
        result->aim.goal = goal_in_reach(aim, result->costs[grid->default_point]);
    /* The run-off was for the aim as first given. */
    if (result->has_all_runs && grid->budget && aim->goal == log->aim.goal &&
        aim->max_slowdown == log->aim.max_slowdown)
        find_finalists(result);
    find_scaling(result);
    if (aim->per_region)
        summarise_regions(result);
    int error = tradeoff_front(result->costs, grid->point_count, result->on_front);
    return error < 0 ? error : result_judge(result);
}

/* ---- Confirmation ---- */

static int weigh_pairs(const struct sweep_result *result, struct candidate *candidate)
{
    struct trials trials = log_pairs(result->log, candidate->label);
    /* Each candidate is another chance to be fooled. */
    double confidence = split_confidence(DEFAULT_CONFIDENCE, MOST_CANDIDATES);
    int error = 0;
    candidate->pairs = trials.count / 2;
    candidate->failure = trials_failure(&trials);
    for (enum search_goal goal = 0; goal < COUNT_OF(goal_names); goal++) {
        struct ratio_sequence sequence = {0};
        for (size_t i = 0; error == 0 && !candidate->failure && i < trials.count; i += 2)
            error = ratio_sequence_add(&sequence, cost_for_goal(trials.items[i].cost, goal),
                                       cost_for_goal(trials.items[i + 1].cost, goal));
        candidate->ratios[goal] = ratio_sequence_interval(&sequence, confidence);
        ratio_sequence_free(&sequence);
    }
    candidate->verdict = tradeoff_judge(candidate->ratios[result->aim.goal], candidate->ratios[SEARCH_TIME],
                                        result->aim.max_slowdown);
    return error < 0 ? fail_no_memory() : 0;
}

static int add_candidate(struct sweep_result *result, size_t point, const char *label)
{
    struct candidate *candidate = &result->candidates[result->candidate_count++];
    *candidate = (struct candidate){.point = point, .label = label};
    int error = weigh_pairs(result, candidate);
    if (candidate->verdict == TRADEOFF_BETTER)
        result->best = candidate;
    if (candidate->verdict == TRADEOFF_UNCLEAR && !candidate->failure &&
        candidate->pairs < result->aim.most_pairs)
        result->pending = candidate;
    return error;
}

/* NULL if every region is best left alone. */
static const char *label_regions(struct sweep_result *result)
{
    const char *label = NULL;
    for (size_t r = 0; r < result->region_count; r++) {
        const struct region_result *region = &result->regions[r];
        if (region->best != NO_CHOICE)
            label = pool_printf(&result->pool, "%s%s%s in %s", label ? label : "", label ? ", " : "",
                                grid_label(result->grid, region->best, &result->pool), region->name);
    }
    return label;
}

/* A candidate that may be too slow gives way to the best of those that are faster. */
static int add_candidates(struct sweep_result *result)
{
    const char *of_regions = label_regions(result);
    int error = of_regions ? add_candidate(result, NO_CHOICE, of_regions) : 0;
    double max_seconds = INFINITY;
    while (error == 0 && !result->best && !result->pending && result->candidate_count < MOST_CANDIDATES) {
        size_t point = best_within(result, result->costs, max_seconds);
        if (point == NO_CHOICE)
            break;
        error = add_candidate(result, point, grid_label(result->grid, point, &result->pool));
        if (result->candidates[result->candidate_count - 1].ratios[SEARCH_TIME].high <=
            1 + result->aim.max_slowdown)
            break;
        max_seconds = nextafter(result->costs[point].seconds, 0);
    }
    return error;
}

int result_judge(struct sweep_result *result)
{
    result->candidate_count = 0;
    result->pending = result->best = NULL;
    int error = result->has_all_runs ? add_candidates(result) : 0;
    if (!result->has_all_runs || result->pending)
        result->outcome = SWEEP_INCOMPLETE;
    else if (isnan(cost_for_goal(result->costs[result->grid->default_point], result->aim.goal)))
        result->outcome = SWEEP_UNAVAILABLE;
    else
        result->outcome = result->best ? SWEEP_BETTER : SWEEP_NOTHING_BETTER;
    return result->pool.failed ? fail_no_memory() : error;
}

const char *result_condition(const struct sweep_result *result, struct pool *pool)
{
    const struct sweep_grid *grid = result->grid;
    size_t point = result_point(result, result->best);
    const char *condition = NULL;
    for (size_t a = 0; a < grid->axis_count; a++) {
        const struct axis *axis = &grid->axes[a];
        if (axis->is_parameter && grid_index(grid, point, a) > 0)
            condition = pool_printf(pool, "%s%s%s=%s does the same job as %s=%s", condition ? condition : "",
                                    condition ? ", and " : "", axis->name, grid_value(grid, point, a),
                                    axis->name, axis->values.items[0]);
    }
    return condition;
}

size_t result_point(const struct sweep_result *result, const struct candidate *candidate)
{
    return candidate && candidate->point != NO_CHOICE ? candidate->point : result->grid->default_point;
}

int result_settings(const struct sweep_result *result, const struct candidate *candidate,
                    struct settings *settings)
{
    const struct sweep_grid *grid = result->grid;
    int error = grid_settings(grid, result_point(result, candidate), settings);
    for (size_t r = 0; candidate && candidate->point == NO_CHOICE && r < result->region_count; r++) {
        const struct region_result *region = &result->regions[r];
        for (size_t a = 0; error == 0 && region->best != NO_CHOICE && a < grid->axis_count; a++)
            error = settings_put(settings, grid->axes[a].name, grid_value(grid, region->best, a),
                                 region->name, NULL);
    }
    return error;
}
