/* Takes what could identify a machine out of the paths and files that a capture is allowed. */
#pragma once

#include "base/map.h"
#include "base/pool.h"
#include "base/text.h"

/* A zeroed struct is ready. */
struct redactor {
    struct pool pool;
    struct map stand_ins;
};

/* Replaces each UUID and MAC address by a small number of the same shape, the same one each time. */
void redact_identifiers(struct redactor *redactor, char *string);
/* That, and whatever else the file at `path` needs. */
void redact_file(struct redactor *redactor, const char *path, struct text *content);
/* Whether the path itself may hold a serial number, which has no shape to know it by. */
bool redact_must_omit(const char *path);
void redactor_free(struct redactor *redactor);
