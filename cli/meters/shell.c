/* command:CMD, a shell command that prints watts once, or line after line. */
#include "base/error.h"
#include "base/text.h"
#include "meters/poller.h"
#include "meters/watts.h"
#include "os/clock.h"

#include <ergmeter.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LINE_MAX_BYTES = 512, CHUNK = 16384 };

/* The first reading waits this long, in case the command goes on to fail or to print others. */
static const double SETTLING_TIME = 0.1;
/* Between reads, so that a command that floods us is held back. */
static const double BREATH = 0.005;
/* A command without a reading for this long is killed, and run again. */
static const double HUNG_PERIODS = 10, HUNG_SLACK = 10;

/* Leads the command's process group, and kills it when our end of its input closes, however we end. */
static const char KEEPER[] = "trap '' HUP INT TERM TSTP TTIN TTOU; read -r line; kill -s KILL 0";

struct lines {
    int fd; /* -1 after its end */
    size_t length;
    char line[LINE_MAX_BYTES];
};

struct job {
    struct poller *poller;
    pid_t keeper, shell;
    int lifeline;
    struct lines out, errors;
    double bare_scale, watts, first_at, last_at;
    size_t readings, published;
    bool readings_differ;
    char bad_line[PROBLEM_MAX], complaint[LINE_MAX_BYTES];
};

/* A descriptor of -1 stands for /dev/null; a group of 0 for a new one. */
static int spawn_shell(pid_t *pid, const char *script, pid_t group, const int fds[3])
{
    sigset_t none;
    sigset_t all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawnattr_setpgroup(&attributes, group);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd < 3; fd++) {
        if (fds[fd] < 0)
            posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
        else
            posix_spawn_file_actions_adddup2(&actions, fds[fd], fd);
    }
    const char *words[] = {"sh", "-c", script, NULL};
    int error = posix_spawn(pid, "/bin/sh", &actions, &attributes, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    *pid = error ? 0 : *pid;
    return error;
}

static void close_all(const int fds[3])
{
    for (int i = 0; i < 3; i++)
        if (fds[i] >= 0)
            close(fds[i]);
}

static int start(struct job *job, const char *script)
{
    int life[2] = {-1, -1};
    int out[2] = {-1, -1};
    int errors[2] = {-1, -1};
    int error = pipe2(life, O_CLOEXEC) || pipe2(out, O_CLOEXEC) || pipe2(errors, O_CLOEXEC) ? errno : 0;
    if (!error)
        error = spawn_shell(&job->keeper, KEEPER, 0, (int[]){life[0], -1, -1});
    if (!error)
        error = spawn_shell(&job->shell, script, job->keeper, (int[]){-1, out[1], errors[1]});
    close_all((int[]){life[0], out[1], errors[1]});
    job->lifeline = life[1];
    job->out.fd = out[0];
    job->errors.fd = errors[0];
    return error ? fail(error, "cannot start it: %s", strerror(error)) : 0;
}

static void stop(struct job *job)
{
    close_all((int[]){job->lifeline, job->out.fd, job->errors.fd});
    if (job->keeper) {
        kill(-job->keeper, SIGKILL);
        waitpid(job->keeper, NULL, 0);
    }
    if (job->shell) {
        kill(job->shell, SIGKILL);
        waitpid(job->shell, NULL, 0);
    }
}

static void take_output(struct job *job, const char *line)
{
    double watts = 0;
    int result = watts_parse(line, &job->bare_scale, &watts);
    if (result == 0) {
        job->readings_differ |= job->readings && watts != job->watts;
        job->watts = watts;
        job->last_at = clock_seconds();
        job->first_at = job->readings++ ? job->first_at : job->last_at;
    } else if (result != -ENODATA) {
        snprintf(job->bad_line, sizeof(job->bad_line), "%s", erg_error());
        poller_expect_problem(job->poller, job->bad_line);
    }
}

static void take_complaint(struct job *job, const char *line)
{
    snprintf(job->complaint, sizeof(job->complaint), "%s", line);
    if (!job->readings && !*job->bad_line)
        poller_expect_problem(job->poller, line);
}

static void read_lines(struct job *job, struct lines *lines, void (*take)(struct job *, const char *))
{
    char chunk[CHUNK];
    ssize_t count = read(lines->fd, chunk, sizeof(chunk));
    if (count <= 0) {
        close(lines->fd);
        lines->fd = -1;
        chunk[0] = '\n';
        count = 1;
    }
    for (ssize_t i = 0; i < count; i++) {
        bool ends_line = chunk[i] == '\n' || chunk[i] == '\r';
        if (ends_line && lines->length) {
            lines->line[lines->length] = '\0';
            lines->length = 0;
            take(job, lines->line);
        } else if (!ends_line && lines->length < sizeof(lines->line) - 1) {
            lines->line[lines->length++] = chunk[i] ? chunk[i] : '?';
        }
    }
}

/* Such as one for each GPU, or a minimum and a maximum. Any choice among them would be a guess. */
static int fail_several(const struct job *job)
{
    return fail(EINVAL, "it printed %zu readings at once: pick one with grep, or add them with awk",
                job->readings);
}

static int read_some(struct job *job, double seconds)
{
    struct pollfd fds[] = {{job->out.fd, POLLIN, 0}, {job->errors.fd, POLLIN, 0}};
    bool had_reading = job->readings > 0;
    poll(fds, COUNT_OF(fds), (int)ceil(1000 * fmax(0, seconds)));
    if (fds[0].revents)
        read_lines(job, &job->out, take_output);
    if (fds[1].revents)
        read_lines(job, &job->errors, take_complaint);
    return !had_reading && job->readings_differ ? fail_several(job) : 0;
}

static int conclude(struct job *job, int status)
{
    const char *colon = *job->complaint ? ": " : "";
    if (WIFSIGNALED(status))
        return fail(EIO, "it was killed by signal %d%s%s", WTERMSIG(status), colon, job->complaint);
    if (WEXITSTATUS(status))
        return fail(EIO, "it ended with status %d%s%s", WEXITSTATUS(status), colon, job->complaint);
    if (!job->readings && *job->bad_line)
        return fail(EINVAL, "%s", job->bad_line);
    if (!job->readings)
        return fail(ENODATA, "it printed nothing on standard output%s%s", colon, job->complaint);
    if (!job->published && job->readings > 1)
        return fail_several(job);
    return job->readings > job->published ? poller_publish(job->poller, job->watts) : 0;
}

static int follow(struct job *job)
{
    double patience = HUNG_PERIODS * job->poller->period + HUNG_SLACK;
    job->last_at = clock_seconds();
    int result = 0;
    while (result == 0) {
        int status = 0;
        /* It fails with ECHILD where SIGCHLD is ignored, once the command has ended. */
        if (job->out.fd < 0 && waitpid(job->shell, &status, WNOHANG) != 0) {
            job->shell = 0;
            read_some(job, 0);
            return conclude(job, status);
        }
        double now = clock_seconds();
        if (now > job->last_at + patience)
            return fail(ETIMEDOUT, "it gave no reading for %.0f s", patience);
        bool is_pending = job->readings > job->published;
        if (is_pending && now >= job->first_at + SETTLING_TIME) {
            job->published = job->readings;
            result = poller_publish(job->poller, job->watts);
            continue;
        }
        double until = is_pending ? job->first_at + SETTLING_TIME : job->last_at + patience;
        result = read_some(job, job->out.fd < 0 ? 0 : until - now);
        clock_sleep(BREATH);
    }
    return result;
}

static int run_once(struct poller *poller)
{
    struct job job = {.poller = poller, .bare_scale = 1};
    poller_expect_problem(poller,
                          "it printed no line; it may be slow, or may need stdbuf -oL to write to a pipe");
    int result = start(&job, poller->state);
    if (result == 0)
        result = follow(&job);
    stop(&job);
    return result;
}

int shell_prepare(struct poller *poller, const char *spec)
{
    const char *script = strchr(spec, ':') + 1;
    if (!script[strspn(script, " \t\n")])
        return fail(EINVAL, "--meter command: needs a command that prints watts");
    /* Its text may hold a password. */
    poller->label = pool_printf(&poller->pool, "the command of meter %d", poller->number);
    poller->state = (void *)pool_string(&poller->pool, script);
    poller->poll = run_once;
    return 0;
}
