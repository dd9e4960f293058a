/*
 * Files that are read again and again, and may be more than the descriptor limit allows. Those that fit stay
 * open; the rest are opened for each read. Functions return a negative errno on failure.
 */
#pragma once

#include <stdint.h>

struct kept_folder {
    int fd;
    int ceiling; /* descriptors from this number on are not kept */
};

struct kept_file {
    const char *path; /* within the folder */
    int fd;           /* starts as -1 */
};

/* How many descriptors this process may have open. */
int descriptor_limit(void);

/* The path goes through the sysroot. */
int kept_folder_open(struct kept_folder *folder, const char *path);
void kept_folder_close(struct kept_folder *folder);

/* Returns a descriptor for reading, which is good until kept_file_rest. */
int kept_file_use(const struct kept_folder *folder, struct kept_file *file);
void kept_file_rest(const struct kept_folder *folder, struct kept_file *file);
int kept_file_read_u64(const struct kept_folder *folder, struct kept_file *file, uint64_t *number);
void kept_file_close(struct kept_file *file);
