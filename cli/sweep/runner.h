/*
 * Runs the command once under given settings. `ergmeter run` does the measuring, so each value, region and
 * setting of the command is what it would be there. The machine's controls stay held from run to run.
 */
#pragma once

#include "compare/launcher.h"
#include "control/settings.h"
#include "sweep/log.h"

/* Begin with a zeroed struct, and call launcher_open early. */
struct runner {
    struct launcher launcher;
    const struct sweep_grid *grid;
    struct hold *hold;
    struct pool pool, scratch;
    const char *temporary_folder; /* or NULL */
    const char *summary_path, *settings_path;
    struct job prepare, cleanup;
    struct text output; /* of what ended the sweep */
};

/* `folder` may be NULL. These return 0, or an error from fail(). */
int runner_open(struct runner *runner, const struct sweep_grid *grid, const char *folder);
/*
 * `point` gives the parameters. A command that fails is no error, but a trial with a failure. The trial lasts
 * until runner_forget.
 */
int runner_run(struct runner *runner, size_t point, const struct settings *settings, struct trial *trial);
/* Makes the last trial's failure an error, with its output. */
int runner_give_up(struct runner *runner, const char *what, const char *how);
void runner_forget(struct runner *runner);
/* Puts the settings back. */
int runner_close(struct runner *runner);
