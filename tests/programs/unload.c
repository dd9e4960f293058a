/* Calls a plug-in's work() on two threads, unloads it, and only then lets the second thread exit and forks.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static void (*work)(void);
static pthread_barrier_t barrier;

static void *work_and_linger(void *unused)
{
    work();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

int main(int argc, char **argv)
{
    void *plug_in = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!plug_in) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    *(void **)&work = dlsym(plug_in, "work");
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, work_and_linger, NULL);
    work();
    pthread_barrier_wait(&barrier);
    dlclose(plug_in);
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
    if (fork() == 0)
        _exit(0);
    wait(NULL);
    /* Long enough for a sampler that had been left behind to wake up in unmapped code. */
    usleep(700000);
    return 0;
}
