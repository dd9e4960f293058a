/* Writes JSON into a text. `key` is NULL for the items of an array and for the outermost value. */
#pragma once

#include "base/names.h"
#include "base/text.h"

#include <stdbool.h>

struct json {
    struct text *text;
    bool needs_comma;
};

void json_object_open(struct json *json, const char *key);
void json_object_close(struct json *json);
void json_array_open(struct json *json, const char *key);
void json_array_close(struct json *json);
/* NULL becomes null. A byte that is not UTF-8 becomes the four characters \xNN. */
void json_put_string(struct json *json, const char *key, const char *string);
/* Writes nothing for NULL. */
void json_put_optional(struct json *json, const char *key, const char *string);
void json_put_names(struct json *json, const char *key, struct names names);
/* NaN and infinity become null. */
void json_put_number(struct json *json, const char *key, double number);
void json_put_bool(struct json *json, const char *key, bool truth);
/* Ends a document, or a line of JSON Lines. */
void json_end_line(struct json *json);
