// Calls <ergmeter/tune.h> as its arguments say, and prints a line for each failure and each value read.
//   apply SLOT SETTINGS | file SLOT PATH | restore SLOT | text NAME | number NAME | child SLOT | abort
#include <ergmeter/tune.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <sys/wait.h>
#include <unistd.h>

static bool worked(int result)
{
    if (result < 0)
        std::printf("error: %s\n", erg_error());
    return result == 0;
}

static void restore_in_child(erg_settings *applied)
{
    std::fflush(stdout);
    pid_t child = fork();
    if (child == 0)
        _exit(erg_settings_restore(applied) < 0);
    waitpid(child, nullptr, 0);
}

int main(int, char **argv)
{
    std::map<std::string, erg_settings *> slots;
    for (char **at = argv + 1; *at; at += 2) {
        std::string verb = at[0];
        char text[32];
        double number = 0;
        if (verb == "abort") {
            std::fflush(stdout);
            std::abort();
        } else if (verb == "apply") {
            worked(erg_settings_apply(&slots[at[1]], at[2], nullptr));
            at++;
        } else if (verb == "file") {
            erg_settings_options options = {sizeof(options), at[2], 0};
            worked(erg_settings_apply(&slots[at[1]], nullptr, &options));
            at++;
        } else if (verb == "restore") {
            worked(erg_settings_restore(slots[at[1]]));
        } else if (verb == "child") {
            restore_in_child(slots[at[1]]);
        } else if (verb == "text" && worked(erg_setting_text(at[1], text, sizeof(text)))) {
            std::printf("%s\n", text);
        } else if (verb == "number" && worked(erg_setting_number(at[1], &number))) {
            std::printf("%.0f\n", number);
        }
    }
    return 0;
}
