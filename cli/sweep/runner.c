#include "sweep/runner.h"

#include "base/error.h"
#include "compare/command_line.h"
#include "control/hold.h"
#include "meters/secrets.h"
#include "os/files.h"
#include "sweep/summary_file.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum { OWN_WORDS = 12, LAST_WORDS_KEPT = 200 };

static int plan_hook(struct job *job, const char *line, struct pool *pool)
{
    return !line || !*line || job_from_words(job, line, pool) ? 0 : job_from_shell(job, line, NULL, pool);
}

int runner_open(struct runner *runner, const struct sweep_grid *grid, const char *folder)
{
    struct pool *pool = &runner->pool;
    const char *temporary = getenv("TMPDIR");
    runner->grid = grid;
    if (!folder) {
        char path[PATH_MAX];
        snprintf(path, sizeof(path), "%s/ergmeter-XXXXXX", temporary && *temporary ? temporary : "/tmp");
        if (!mkdtemp(path))
            return fail(errno, "cannot create the folder %s: %s", path, strerror(errno));
        folder = runner->temporary_folder = pool_string(pool, path);
    }
    runner->summary_path = pool_printf(pool, "%s/.sweep-run.json", folder);
    runner->settings_path = pool_printf(pool, "%s/.sweep-run.settings", folder);
    int result = plan_hook(&runner->prepare, grid->prepare, pool);
    return result < 0 ? result : plan_hook(&runner->cleanup, grid->cleanup, pool);
}

/* ---- Settings ---- */

static int let_go(struct runner *runner)
{
    int result = hold_close(runner->hold);
    runner->hold = NULL;
    return result;
}

/* Of every knob that any point moves, so that a lack of permission shows before the first run. */
static int take_hold(struct runner *runner)
{
    if (!runner->grid->knobs.count)
        return 0;
    int result = hold_open(&runner->hold, HOLD_WHILE_ALIVE);
    return result < 0 ? result : hold_reserve(runner->hold, &runner->grid->knobs);
}

/* Each point is planned on the machine as it was found, not as the last point left it. */
static int hold_settings(struct runner *runner, const struct settings *settings)
{
    struct change_list changes = {0};
    int result = runner->hold ? hold_revert(runner->hold, NULL) : take_hold(runner);
    if (result == 0)
        result = settings_plan(settings, NULL, &changes);
    if (result == 0 && runner->hold)
        result = hold_apply(runner->hold, &changes);
    change_list_free(&changes);
    return result;
}

/* `run` gets the command's own settings. Where regions have some, it switches, so it gets them all. */
static int share_out_settings(struct runner *runner, const struct settings *settings, bool *run_has_some)
{
    bool has_regions = settings_regions(settings, &runner->scratch).count;
    struct settings for_run = {.allow_msr = settings->allow_msr};
    struct text file = {0};
    int result = has_regions ? let_go(runner) : hold_settings(runner, settings);
    for (size_t i = 0; result == 0 && i < settings->count; i++) {
        const struct setting *setting = &settings->items[i];
        if (has_regions || setting_is_for_command(setting))
            result = settings_put(&for_run, setting->key, setting->value, setting->region, NULL);
    }
    *run_has_some = for_run.count;
    settings_format(&for_run, &file);
    if (result == 0 && for_run.count)
        result = replace_file(runner->settings_path, &file);
    text_free(&file);
    settings_free(&for_run);
    return result;
}

/* ---- Processes ---- */

int runner_give_up(struct runner *runner, const char *what, const char *how)
{
    if (!runner->output.length)
        launcher_output(&runner->launcher, &runner->output);
    return fail(ECHILD, "%s %s", what, pool_string(&runner->scratch, how));
}

static int run_hook(struct runner *runner, const struct job *hook, size_t point, const char *what)
{
    const struct sweep_grid *grid = runner->grid;
    if (!hook->path)
        return 0;
    size_t count = 0;
    while (hook->variables[count])
        count++;
    const char **variables = pool_alloc(&runner->scratch, (count + MOST_AXES + 1) * sizeof(char *));
    if (!variables)
        return fail_no_memory();
    memcpy(variables, hook->variables, count * sizeof(char *));
    for (size_t a = 0; a < grid->axis_count; a++)
        if (grid->axes[a].is_parameter)
            variables[count++] = pool_printf(&runner->scratch, "ERGMETER_PARAM_%s=%s", grid->axes[a].name,
                                             grid_value(grid, point, a));
    struct job job = *hook;
    job.variables = variables;
    int result = launcher_run(&runner->launcher, &job);
    if (result != -ECHILD)
        return result;
    text_clear(&runner->output);
    return runner_give_up(runner, what, erg_error());
}

static int make_job(struct runner *runner, size_t point, bool has_settings, struct job *job)
{
    const struct sweep_grid *grid = runner->grid;
    struct pool *pool = &runner->scratch;
    const char **word =
        pool_alloc(pool, (OWN_WORDS + grid->sensors.count + grid->command.count) * sizeof(*word));
    if (!word)
        return fail_no_memory();
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    *job = (struct job){.path = (const char *)getauxval(AT_EXECFN), .arguments = word};
    job->variables = secrets_for_ergmeter(pool);
    *word++ = "ergmeter";
    *word++ = "run";
    *word++ = "--quiet";
    *word++ = "--channels=wall-time,energy";
    *word++ = pool_printf(pool, "--json=%s", runner->summary_path);
    if (has_settings)
        *word++ = pool_printf(pool, "--settings=%s", runner->settings_path);
    if (grid->allows_msr)
        *word++ = "--allow-msr";
    for (size_t i = 0; i < grid->sensors.count; i++)
        *word++ = grid->sensors.items[i];
    *word++ = "--";
    for (size_t i = 0; i < grid->command.count; i++)
        *word++ = grid_fill_in(grid, point, grid->command.items[i], pool);
    return pool->failed ? fail_no_memory() : 0;
}

/* How it ended, and the last line that it wrote. */
static const char *describe_failure(struct runner *runner, const char *how)
{
    launcher_output(&runner->launcher, &runner->output);
    const char *output = text_string(&runner->output);
    size_t end = runner->output.length;
    while (end && output[end - 1] == '\n')
        end--;
    size_t start = end;
    while (start && output[start - 1] != '\n')
        start--;
    int length = end - start < LAST_WORDS_KEPT ? (int)(end - start) : LAST_WORDS_KEPT;
    return pool_printf(&runner->scratch, "%s%s%.*s", how, length ? ": " : "", length, output + start);
}

/* Whoever names a meter wants the whole machine's energy made least, not only that of its parts. */
static const char *energy_channel(const struct sweep_grid *grid)
{
    for (size_t i = 0; i < grid->sensors.count; i++)
        if (starts_with(grid->sensors.items[i], "--meter="))
            return "energy.node";
    return "energy";
}

static int run_command(struct runner *runner, const struct job *job, struct trial *trial)
{
    struct launcher *launcher = &runner->launcher;
    unlink(runner->summary_path);
    int result = launcher_start(launcher, job, NULL);
    if (result == 0)
        result = launcher_wait(launcher);
    if (result == 0)
        result = launcher_reap(launcher, true);
    if (result < 0 && result != -ECHILD)
        return result;
    const char *how = pool_string(&runner->scratch, result < 0 ? erg_error() : "left no result");
    bool was_measured =
        summary_file_read(trial, runner->summary_path, energy_channel(runner->grid), &runner->scratch);
    /* `run` has a status of its own for when it could not do its part. */
    if (!was_measured && (result == 0 || strstr(how, "exit status 125")))
        return runner_give_up(runner, "`ergmeter run`", how);
    if (result < 0)
        *trial = (struct trial){NO_COST, describe_failure(runner, how), .energy_status = ERG_UNAVAILABLE};
    return 0;
}

int runner_run(struct runner *runner, size_t point, const struct settings *settings, struct trial *trial)
{
    struct job job;
    bool run_has_settings;
    text_clear(&runner->output);
    int result = share_out_settings(runner, settings, &run_has_settings);
    if (result == 0)
        result = make_job(runner, point, run_has_settings, &job);
    if (result == 0)
        result = run_hook(runner, &runner->prepare, point, "the prepare command");
    if (result < 0)
        return result;
    result = launcher_sleep(&runner->launcher, runner->grid->cooldown);
    if (result == 0)
        result = run_command(runner, &job, trial);
    /* It still cleans up, but the first error is the one to tell. */
    const char *error = pool_string(&runner->scratch, result < 0 ? erg_error() : "");
    int cleaned = run_hook(runner, &runner->cleanup, point, "the clean-up command");
    return result < 0 ? fail(-result, "%s", error) : cleaned;
}

void runner_forget(struct runner *runner)
{
    pool_free(&runner->scratch);
}

int runner_close(struct runner *runner)
{
    int result = let_go(runner);
    launcher_close(&runner->launcher);
    if (runner->summary_path) {
        unlink(runner->summary_path);
        unlink(runner->settings_path);
    }
    if (runner->temporary_folder)
        rmdir(runner->temporary_folder);
    pool_free(&runner->scratch);
    pool_free(&runner->pool);
    return result;
}
