/* All that a capture may hold. Nothing else is read. */
#pragma once

/* Patterns are fnmatch's, with @(a|b). */
struct allowed {
    const char *folder;
    const char *files; /* separated by spaces; with none, only the folder and the links to it are kept */
};

/* Ends with a zeroed one. */
extern const struct allowed allowed_files[];
