#include "os/setup.h"

#include "os/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TRIAL_STACK = 256 << 10 };

static bool pin(const struct cpu_list *cpus)
{
    struct cpu_list got = {0};
    if (sched_setaffinity(0, sizeof(cpus->words), (const cpu_set_t *)cpus->words) < 0 ||
        sched_getaffinity(0, sizeof(got.words), (cpu_set_t *)got.words) < 0)
        return false;
    /* The kernel drops those that have gone offline without a word. */
    errno = ENODEV;
    return memcmp(&got, cpus, sizeof(got)) == 0;
}

static bool set_numa_policy(const struct setup *setup)
{
    static const int modes[] = {[NUMA_LOCAL] = MPOL_LOCAL,
                                [NUMA_BIND] = MPOL_BIND,
                                [NUMA_INTERLEAVE] = MPOL_INTERLEAVE,
                                [NUMA_PREFERRED] = MPOL_PREFERRED};
    return syscall(SYS_set_mempolicy, modes[setup->numa_policy], setup->nodes.words, MAX_CPUS) == 0;
}

static bool set_oom_score(int score)
{
    char digits[16];
    int length = snprintf(digits, sizeof(digits), "%d", score);
    int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    int error = write(fd, digits, (size_t)length) == length ? 0 : errno;
    close(fd);
    errno = error;
    return !error;
}

static bool raise_lock_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) < 0)
        return false;
    limit.rlim_cur = limit.rlim_max;
    return setrlimit(RLIMIT_MEMLOCK, &limit) == 0;
}

const char *setup_enter(const struct setup *setup, bool skips_cgroup)
{
    /* First, since joining a cgroup may reset the affinity. */
    int joined = setup->cgroup[0] && !skips_cgroup ? cgroup_move(setup->cgroup, getpid()) : 0;
    errno = -joined;
    if (joined < 0)
        return "join the cgroup";
    if (setup->pins && !pin(&setup->cpus))
        return "set the affinity";
    if (setup->numa_policy && !set_numa_policy(setup))
        return "set the NUMA policy";
    if (setup->sets_oom_score && !set_oom_score(setup->oom_score))
        return "set the OOM score";
    return setup->raises_lock_limit && !raise_lock_limit() ? "raise the limit on locked memory" : NULL;
}

struct trial {
    struct setup setup;
    const char *failed;
    int error;
    char stack[TRIAL_STACK] __attribute__((aligned(16)));
};

static int run_trial(void *argument)
{
    struct trial *trial = argument;
    trial->failed = setup_enter(&trial->setup, true);
    trial->error = trial->failed ? errno : 0;
    return 0;
}

int setup_try(const struct setup *setup, const char **failed)
{
    *failed = "start a process";
    struct trial *trial =
        mmap(NULL, sizeof(*trial), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (trial == MAP_FAILED)
        return -errno;
    trial->setup = *setup;
    /* Its end sends no signal, so that nobody else's wait takes it. */
    pid_t child = clone(run_trial, trial->stack + TRIAL_STACK, CLONE_VFORK, trial);
    int error = child < 0 ? errno : trial->error;
    if (child > 0) {
        waitpid(child, NULL, __WALL);
        *failed = trial->failed;
    }
    munmap(trial, sizeof(*trial));
    return -error;
}

int allowed_nodes(struct cpu_list *nodes)
{
    *nodes = (struct cpu_list){0};
    return syscall(SYS_get_mempolicy, NULL, nodes->words, MAX_CPUS, NULL, MPOL_F_MEMS_ALLOWED) < 0 ? -errno
                                                                                                   : 0;
}

bool may_lock_memory(size_t bytes)
{
    enum { ON_FAULT = 1 };
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_max >= bytes)
        return true;
    /* CAP_IPC_LOCK lifts the limit, but not within a user namespace: only trying tells. */
    void *memory = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    bool locked = syscall(SYS_mlock2, memory, bytes, ON_FAULT) == 0;
    munmap(memory, bytes);
    return locked;
}
