#include "compare/command_line.h"

#include "base/error.h"
#include "os/binary.h"

#include <string.h>

static const char BLANKS[] = " \t";

/* Takes the quotes off. Returns what follows the word, or NULL if only a shell can tell what it means. */
static const char *read_word(const char *at, char *word)
{
    if (strchr("#~!", *at))
        return NULL;
    char quote = 0;
    for (; *at && (quote || !strchr(BLANKS, *at)); at++) {
        if (quote ? *at == quote : *at == '\'' || *at == '"') {
            quote = (char)(quote ? 0 : *at);
            continue;
        }
        bool expands = quote ? quote == '"' && strchr("$`", *at) : strchr("|&;<>()$`*?[{}\n", *at) != NULL;
        if (expands || (!quote && *at == '~' && strchr("=:", at[-1])))
            return NULL;
        if (*at == '\\' && quote != '\'') {
            if (!at[1] || at[1] == '\n')
                return NULL;
            at += !quote || strchr("$`\"\\", at[1]);
        }
        *word++ = *at;
    }
    *word = '\0';
    return quote ? NULL : at;
}

static bool is_assignment(const char *word)
{
    size_t name = strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789");
    return name && word[name] == '=' && (*word < '0' || *word > '9');
}

/* Once, so that no run pays for the search. */
static const char *find_program(const char *name, struct pool *pool)
{
    return strchr(name, '/') ? name : binary_find_program(name, pool);
}

/* The arguments have room for two more. */
static bool split(struct job *job, const char ***end, const char *line, struct pool *pool)
{
    size_t length = strlen(line);
    char *word = pool_alloc(pool, length + 1);
    const char **arguments = pool_alloc(pool, (length / 2 + 4) * sizeof(char *));
    const char **variables = pool_alloc(pool, (length / 2 + 1) * sizeof(char *));
    if (!word || !arguments || !variables)
        return false;
    *job = (struct job){.arguments = arguments, .variables = variables};
    for (; *(line += strspn(line, BLANKS)); word += strlen(word) + 1) {
        bool assigns = arguments == job->arguments && is_assignment(line);
        line = read_word(line, word);
        if (!line || (assigns && starts_with(word, "PATH=")))
            return false;
        *(assigns ? variables++ : arguments++) = word;
    }
    *end = arguments;
    job->path = *job->arguments ? find_program(*job->arguments, pool) : NULL;
    return job->path;
}

bool job_from_words(struct job *job, const char *line, struct pool *pool)
{
    const char **end;
    return split(job, &end, line, pool);
}

int job_from_shell(struct job *job, const char *line, const char *shell, struct pool *pool)
{
    const char **end;
    shell = shell ? shell : "/bin/sh";
    if (!split(job, &end, shell, pool))
        return pool->failed ? fail_no_memory() : fail(ENOENT, "cannot find the shell '%s'", shell);
    end[0] = "-c";
    end[1] = line;
    return 0;
}
