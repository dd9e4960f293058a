/* Every page that this touches adds to the least peak memory that a command can show. */
#include "compare/launch_server.h"

#include "os/clock.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum { CHILD_STACK = 1 << 20, NOT_STARTED = 127 };

static int become_job(void *argument)
{
    const struct launch_server *server = argument;
    struct launch_order *order = server->order;
    const struct job *job = &order->job;
    setpgid(0, 0);
    order->child = getpid();
    /* The last job may have made the pipe non-blocking. */
    fcntl(STDOUT_FILENO, F_SETFL, 0);
    char go = 0;
    if (order->held && (send(server->socket, &go, 1, 0) != 1 || recv(server->socket, &go, 1, 0) != 1))
        return NOT_STARTED;
    order->failed = job->setup ? setup_enter(job->setup, false) : NULL;
    if (!order->failed && (!job->affinity || sched_setaffinity(0, job->affinity_size, job->affinity) == 0)) {
        sigprocmask(SIG_SETMASK, &server->blocked, NULL);
        getrusage(RUSAGE_SELF, &order->at_exec);
        order->exec_ns = clock_ns();
        execvpe(job->path, (char *const *)job->arguments, (char *const *)job->variables);
    }
    order->error = errno;
    return NOT_STARTED;
}

_Noreturn void launch_server_run(struct launch_server *server, int output)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    const int flags = CLONE_PARENT | CLONE_VFORK | SIGCHLD; /* their runtimes take every clone for a fork */
#else
    const int flags = CLONE_PARENT | CLONE_VFORK | SIGCHLD | CLONE_VM;
#endif
    char *stack = mmap(NULL, CHILD_STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    /* Out of reach of a SIGKILL for ergmeter's group. */
    setpgid(0, 0);
    server->socket = fcntl(server->socket, F_DUPFD_CLOEXEC, 3);
    output = fcntl(output, F_DUPFD_CLOEXEC, 3);
    close(STDIN_FILENO);
    if (stack == MAP_FAILED || open("/dev/null", O_RDONLY) != STDIN_FILENO ||
        dup2(output, STDOUT_FILENO) < 0 || dup2(output, STDERR_FILENO) < 0)
        _exit(errno);
    for (char go; recv(server->socket, &go, 1, 0) == 1;)
        if (clone(become_job, stack + CHILD_STACK, flags, server) < 0)
            _exit(errno);
    /* ergmeter was killed. */
    if (server->order->child)
        kill(-server->order->child, SIGKILL);
    _exit(0);
}
