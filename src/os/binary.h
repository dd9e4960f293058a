/* Finds programs and libraries, and looks into them without loading them. */
#pragma once

#include "base/pool.h"

struct binary {
    const char *path;  /* for a script, its interpreter's */
    bool is_native;    /* ELF, for the same machine as this process */
    bool is_library;   /* and no program */
    bool has_loader;   /* it is linked dynamically */
    bool is_set_id;    /* to another user or group, or with capabilities: the loader ignores LD_PRELOAD */
    bool gives_malloc; /* it defines and exports it */
};

/* Returns 0 or -errno. */
int binary_inspect(struct binary *binary, const char *path, struct pool *pool);
/* These give NULL if there is none. The first looks as execvp does. */
const char *binary_find_program(const char *name, struct pool *pool);
/* A native one whose file is `stem`.so or `stem`.so.VERSION, where the loader would look. */
const char *binary_find_library(const char *stem, struct pool *pool);
/* A file named relative to the running program's folder. */
const char *binary_find_beside(const char *relative, struct pool *pool);
