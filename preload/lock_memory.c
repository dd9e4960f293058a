/* Preloaded for lock-memory, because locks survive neither exec nor fork. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { EXIT_WRAPPER_FAILED = 125 };

/* Page by page as it is touched, or thread stacks and ergmeter's board would fill the memory at once. */
static void lock_memory(void)
{
    if (mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) == 0)
        return;
    dprintf(STDERR_FILENO, "ergmeter: cannot lock the memory of %s: %s: raise `ulimit -Hl`\n",
            program_invocation_name, strerror(errno));
    _exit(EXIT_WRAPPER_FAILED);
}

__attribute__((constructor)) static void start(void)
{
    lock_memory();
    pthread_atfork(NULL, NULL, lock_memory);
}
