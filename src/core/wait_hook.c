#include "core/wait_hook.h"

#include "base/error.h"

#include <ergmeter.h>
#include <errno.h>
#include <stdlib.h>

struct wait_hook {
    void (*wait)(void *argument);
    void *argument;
    const struct wait_hook *earlier;
};

const struct wait_hook *_Atomic wait_hook;

/* None is freed, since another thread may be inside it; but each is made only once. */
static const struct wait_hook *_Atomic all_hooks;

int erg_set_wait_hook(void (*wait)(void *argument), void *argument)
{
    const struct wait_hook *known = wait ? atomic_load(&all_hooks) : NULL;
    while (known && (known->wait != wait || known->argument != argument))
        known = known->earlier;
    if (wait && !known) {
        struct wait_hook *made = malloc(sizeof(*made));
        if (!made)
            return fail_no_memory();
        *made = (struct wait_hook){wait, argument, atomic_load(&all_hooks)};
        while (!atomic_compare_exchange_weak(&all_hooks, &made->earlier, made))
            continue;
        known = made;
    }
    atomic_store(&wait_hook, known);
    return 0;
}

COLD void wait_hook_call(void)
{
    const struct wait_hook *hook = atomic_load(&wait_hook);
    if (!hook)
        return;
    int error = errno;
    hook->wait(hook->argument);
    errno = error;
}
