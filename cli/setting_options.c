#include "setting_options.h"

int setting_options_read(struct settings *settings, const struct arguments *arguments)
{
    int error = 0;
    const char *given;
    settings->allow_msr = option_value(arguments, "allow-msr") != NULL;
    for (size_t i = 0; !error && (given = option_nth(arguments, "settings", i)); i++)
        error = settings_read(settings, given);
    for (size_t i = 0; !error && (given = option_nth(arguments, "set", i)); i++)
        error = settings_add(settings, given);
    return error;
}
