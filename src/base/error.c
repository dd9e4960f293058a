#include "base/error.h"

#include <ergmeter.h>
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Not _Thread_local: the library's thread-local block must stay tiny for dlopen to find room for it. */
static pthread_key_t message_key;
static pthread_once_t key_once = PTHREAD_ONCE_INIT;

static void create_key(void)
{
    pthread_key_create(&message_key, free);
}

int fail(int code, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);

    pthread_once(&key_once, create_key);
    free(pthread_getspecific(message_key));
    pthread_setspecific(message_key, strdup(message));
    return -code;
}

int fail_no_memory(void)
{
    return fail(ENOMEM, "out of memory");
}

void error_forget(void)
{
    pthread_once(&key_once, create_key);
    free(pthread_getspecific(message_key));
    pthread_setspecific(message_key, NULL);
}

const char *erg_error(void)
{
    pthread_once(&key_once, create_key);
    const char *message = pthread_getspecific(message_key);
    return message ? message : "no error";
}

const char *erg_version(void)
{
    return ERG_VERSION;
}
