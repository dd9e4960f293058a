/* ergmeter capture: packs the files that ergmeter reads on this machine, for a bug report. */
#include "base/error.h"
#include "capture/collect.h"
#include "command.h"
#include "os/sysfs.h"

#include <ergmeter.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_PATH "ergmeter-capture.tar.gz"

static atomic_int caught_signal;

static void catch_signal(int number)
{
    caught_signal = number;
}

/* Puts off death until the temporary files are gone. */
static void defer_signals(void)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction before;
        if (sigaction(signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(signals[i], &(struct sigaction){.sa_handler = catch_signal}, NULL);
    }
    signal(SIGXFSZ, SIG_IGN);
    /* If it was ignored, tar's status would be lost. */
    signal(SIGCHLD, SIG_DFL);
}

static int write_archive(int fd, struct tally *tally)
{
    /* Modes inside the archive should not depend on who made it. */
    umask(022);
    struct stage stage;
    int result = stage_open(&stage);
    if (result < 0)
        return result;
    result = collect(&stage, &caught_signal, tally);
    if (result == 0 && tally->copied + tally->left_out == 0)
        result = fail(ENOENT, "found nothing to capture in %s/sys or %s/proc", sysroot() ? sysroot() : "",
                      sysroot() ? sysroot() : "");
    if (result == 0 && !caught_signal)
        result = stage_pack(&stage, fd, &caught_signal);
    stage_close(&stage);
    return caught_signal ? fail(EINTR, "interrupted") : result;
}

static int write_file(const char *path, struct tally *tally)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0 && errno == EEXIST)
        return fail(EEXIST, "%s already exists: remove it, or give another name with -o", path);
    if (fd < 0)
        return fail(errno, "cannot write %s: %s", path, strerror(errno));
    int result = write_archive(fd, tally);
    if (close(fd) < 0 && result == 0)
        result = fail(errno, "cannot write %s: %s", path, strerror(errno));
    if (result < 0)
        unlink(path);
    return result;
}

static void print_summary(const char *path, const struct tally *tally, FILE *stream)
{
    struct text out = {0};
    text_printf(&out, "Packed %zu file%s%s into ", tally->copied, tally->copied == 1 ? "" : "s",
                sysroot() ? " from ERGMETER_SYSROOT" : "");
    text_printable(&out, path);
    text_add(&out, "\n");
    if (tally->left_out)
        text_printf(&out, "Left out %zu: " NOTES_FILE " in the archive says why.\n", tally->left_out);
    if (tally->denied && geteuid() != 0)
        text_printf(&out, "Permission was denied for %zu: run it as root to include them.\n", tally->denied);
    text_drain(&out, stream);
    text_free(&out);
}

static int run(const struct arguments *arguments)
{
    const char *path = option_value(arguments, "output");
    path = path ? path : DEFAULT_PATH;
    bool piped = strcmp(path, "-") == 0;
    if (piped && isatty(STDOUT_FILENO))
        return complain(EXIT_USAGE, "standard output is a terminal: redirect it, or name a file with -o");
    defer_signals();
    struct tally tally = {0};
    int result = piped ? write_archive(STDOUT_FILENO, &tally) : write_file(path, &tally);
    if (result < 0 && caught_signal) {
        signal(caught_signal, SIG_DFL);
        raise(caught_signal);
    }
    if (result < 0)
        return complain(EXIT_FAILED, "%s", erg_error());
    print_summary(piped ? "standard output" : path, &tally, piped ? stderr : stdout);
    return 0;
}

const struct command command_capture = {
    .name = "capture",
    .summary = "pack this machine's hardware files, without names or serials, for a bug report",
    .options =
        (const struct option_spec[]){
            {'o', "output", "FILE", "write to FILE, not " DEFAULT_PATH "; - is standard output"}, {0}},
    .run = run,
};
