/* A finished profile, and its forms. */
#pragma once

#include "profile/collector.h"
#include "record/writer.h"

enum { FEW_SAMPLES = 50 };

struct profile {
    const struct collector *collector;
    const struct run_totals *run;
    const char *region; /* or NULL */
    /* What the stacks are weighed by: the event, or energy. */
    const char *weight, *unit;
    enum erg_status status;
    double whole; /* that much was measured over the command, with or without samples */
    struct names warnings;
};

void profile_text(const struct profile *profile, struct text *out);
void profile_json(const struct profile *profile, struct text *out);
void profile_csv(const struct profile *profile, struct text *out);
void profile_folded(const struct profile *profile, struct text *out);
void profile_flame(const struct profile *profile, struct text *out);
/* The lines of profile-RUN.jsonl. */
void profile_record(const struct profile *profile, struct text *out);

/* Such as "cpu-time: 1.203 s in 302 samples (estimated)". */
const char *profile_headline(const struct profile *profile, struct pool *pool);
