/* tuned_command SETTINGS COMMAND...: runs the command under the settings, and exits without restoring them.
 */
#include <ergmeter/tune.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static erg_settings *applied;

int main(int count, char **words)
{
    if (count < 3 || erg_settings_apply(&applied, words[1], NULL) < 0) {
        fprintf(stderr, "tuned_command: %s\n", erg_error());
        return 2;
    }
    pid_t child = fork();
    if (child == 0) {
        execvp(words[2], words + 2);
        _exit(127);
    }
    int status = 1;
    return child < 0 || waitpid(child, &status, 0) < 0 || status != 0;
}
