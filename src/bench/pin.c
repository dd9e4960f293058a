#include "base/error.h"
#include "os/allowance.h"

#include <ergmeter/bench.h>
#include <errno.h>
#include <sched.h>
#include <string.h>

int erg_pin_thread(int cpu)
{
    if (cpu < -1 || cpu >= MAX_CPUS)
        return fail(EINVAL, "cannot pin to CPU %d: give 0 to %d, or -1 for the current one", cpu,
                    MAX_CPUS - 1);
    if (cpu == -1 && (cpu = sched_getcpu()) < 0)
        return fail(errno, "cannot tell which CPU this thread is on: %s", strerror(errno));
    int error = -thread_pin(cpu);
    if (error == EINVAL)
        return fail(error, "cannot pin to CPU %d: it is absent, offline or outside this process's cpuset",
                    cpu);
    return error ? fail(error, "cannot pin to CPU %d: %s", cpu, strerror(error)) : 0;
}
