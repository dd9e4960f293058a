/* A temporary folder that becomes an archive. Paths start with a slash. Errors come from fail(). */
#pragma once

#include "base/text.h"

#include <limits.h>
#include <stdatomic.h>

#define NOTES_FILE "capture.txt"

struct stage {
    char root[PATH_MAX];
    int fd;
};

int stage_open(struct stage *stage);
/* Removes the folder and all in it. */
void stage_close(struct stage *stage);

/* Makes the folders above it too. */
int stage_folder(const struct stage *stage, const char *path);
int stage_file(const struct stage *stage, const char *path, const struct text *content);
/* A relative link, as the kernel would write it. */
int stage_link(const struct stage *stage, const char *path, const char *target);

/* Writes the notes, proc/ and sys/ as a .tar.gz. Gives up once a signal sets `*stop`. */
int stage_pack(const struct stage *stage, int archive_fd, const atomic_int *stop);
