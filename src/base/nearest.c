#include "base/nearest.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_WORD = 64 };

/* Levenshtein's, blind to letter case. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t length = strlen(b);
    size_t row[LONGEST_WORD + 1];
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replace = diagonal + (tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]));
            size_t skip = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);
            diagonal = row[j];
            row[j] = replace < skip ? replace : skip;
        }
    }
    return row[length];
}

void nearest_consider(struct nearest *nearest, const char *candidate)
{
    size_t length = strlen(nearest->typed);
    if (length > LONGEST_WORD)
        return;
    size_t distance = edit_distance(candidate, nearest->typed);
    if (distance <= 1 + length / 3 && (!nearest->best || distance < nearest->distance)) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}
