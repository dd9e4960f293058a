/* One value a row, so that the columns are the same whatever was measured. */
#include "report/record/export.h"
#include "report/record/reader.h"
#include "report/table.h"

#include <math.h>

struct writer {
    struct text text;
    FILE *stream;
    const char *of;     /* run, region or interval */
    const char *region; /* or NULL */
    double pid, thread, time;
};

static void put_value(struct writer *writer, const struct erg_value *value)
{
    struct text *out = &writer->text;
    csv_text(out, writer->of);
    csv_text(out, writer->region);
    csv_number(out, writer->pid);
    csv_number(out, writer->thread);
    csv_number(out, writer->time);
    csv_text(out, value->name);
    csv_number(out, value->value);
    csv_text(out, value->unit);
    csv_text(out, erg_status_name(value->status));
    csv_text(out, value->reason);
    csv_end_row(out);
    text_drain(out, writer->stream);
}

static void put_values(struct writer *writer, const struct erg_values *values)
{
    for (size_t i = 0; i < values->count; i++)
        put_value(writer, &values->items[i].public);
}

static void add_path(struct text *path, const struct region *region)
{
    if (region->depth > 1) {
        add_path(path, region->parent);
        text_add(path, "/");
    }
    text_add(path, region->name);
}

static void put_regions(struct writer *writer, const struct summary *summary, const struct region *root)
{
    for (const struct region *region = region_next(root); region; region = region_next(region)) {
        const struct region_stats *stats = &region->stats;
        const struct erg_value facts[] = {
            {.name = "calls", .unit = "", .value = (double)stats->calls},
            {.name = "self-time", .unit = "s", .value = region_self_time(region)},
            {.name = "min-time", .unit = "s", .value = stats->shortest},
            {.name = "max-time", .unit = "s", .value = stats->longest},
            {.name = "stddev-time", .unit = "s", .value = region_stats_deviation(stats)},
        };
        struct text path = {0};
        struct pool pool = {0};
        add_path(&path, region);
        writer->region = text_string(&path);
        for (size_t i = 0; i < (stats->finished ? COUNT_OF(facts) : 2); i++)
            put_value(writer, &facts[i]);
        struct erg_values values = region_values(summary, region, &pool);
        put_values(writer, &values);
        writer->region = NULL;
        writer->text.failed |= pool.failed || path.failed;
        pool_free(&pool);
        text_free(&path);
    }
}

static void put_sample(void *context, double time, const struct erg_values *values)
{
    struct writer *writer = context;
    writer->time = time;
    put_values(writer, values);
}

bool export_csv(const struct summary *summary, FILE *stream)
{
    struct writer writer = {.stream = stream, .of = "run", .pid = NAN, .thread = NAN, .time = NAN};
    fputs("of,region,pid,thread,time,channel,value,unit,status,reason\n", stream);
    put_values(&writer, &summary->values);
    /* So that a table is never taken for whole, or for real hardware's, when it is not. */
    put_value(&writer, &(struct erg_value){.name = "complete", .unit = "", .value = !summary->incomplete});
    if (summary->sysroot)
        put_value(&writer,
                  &(struct erg_value){.name = "sysroot", .unit = "", .value = 1, .reason = summary->sysroot});
    writer.of = "region";
    put_regions(&writer, summary, &summary->root);
    writer.of = "thread";
    for (const struct summary_thread *thread = summary->threads; thread; thread = thread->next) {
        writer.pid = thread->pid;
        writer.thread = thread->thread;
        put_regions(&writer, summary, &thread->root);
    }
    writer.of = "interval";
    writer.pid = writer.thread = NAN;
    record_visit_series(summary, put_sample, &writer);
    bool whole = !writer.text.failed;
    text_free(&writer.text);
    return whole;
}
