#include "profile/collector.h"

#include "os/clock.h"

struct mmap_record {
    struct perf_event_header header;
    uint32_t pid, thread;
    uint64_t start, length, offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
    char path[];
};

struct comm_record {
    struct perf_event_header header;
    uint32_t pid, thread;
    char name[];
};

struct task_record {
    struct perf_event_header header;
    uint32_t pid, parent_pid, thread, parent_thread;
};

struct lost_record {
    struct perf_event_header header;
    uint64_t id, count;
};

int collector_open(struct collector *collector, pid_t child, const char *region)
{
    collector->spaces = (struct spaces){.calls = &collector->calls, .started = clock_calendar()};
    collector->calendar_offset = clock_calendar() - clock_seconds();
    int result = sampling_open(&collector->sampling, child);
    if (result == 0 && region)
        collector->has_region = (result = marks_create(&collector->marks, region)) == 0;
    return result < 0 ? result : libdw_load();
}

static struct call *find_call(struct collector *collector, struct space *space, const struct sample *sample)
{
    struct calls *calls = &collector->calls;
    struct call *call = calls_child(calls, &calls->sampled, space->label);
    if (sample->has_user_part) {
        struct stack stack;
        unwind(&stack, &sample->state, space, calls);
        /* In an exec or an exit, the kernel works for a program that is not there. */
        if (!stack.depth && !sample->in_kernel)
            stack.functions[stack.depth++] = calls_function(calls, "[unknown]", "");
        if (stack.depth && !stack.whole) {
            collector->truncated++;
            call = calls_child(calls, call, calls_label(calls, "[truncated]"));
        }
        while (stack.depth)
            call = calls_child(calls, call, stack.functions[--stack.depth]);
    }
    return sample->in_kernel ? calls_child(calls, call, calls_function(calls, "[kernel]", "")) : call;
}

static void list_unpaid(struct collector *collector, struct call *call)
{
    if (collector->unpaid_count == collector->unpaid_room) {
        struct call **grown = pool_grow(&collector->calls.pool, collector->unpaid, collector->unpaid_room,
                                        sizeof(struct call *));
        if (!grown)
            return;
        collector->unpaid = grown;
        collector->unpaid_room++;
    }
    collector->unpaid[collector->unpaid_count++] = call;
}

static void take_sample(struct collector *collector, const struct perf_event_header *record)
{
    struct sample sample = sampling_parse(&collector->sampling, record);
    struct space *space = spaces_find(&collector->spaces, sample.pid);
    if (!space)
        return;
    space->was_sampled = true;
    collector->sampled += sample.weight;
    collector->missed_ticks += sample.missed_ticks;
    enum marks_answer answer =
        collector->has_region ? marks_ask(&collector->marks, sample.thread, sample.ns) : MARKS_INSIDE;
    collector->outside_region += answer == MARKS_OUTSIDE;
    collector->forgotten += answer == MARKS_FORGOTTEN;
    struct call *call = answer == MARKS_INSIDE ? find_call(collector, space, &sample) : NULL;
    if (!call)
        return;
    collector->samples++;
    collector->kept += sample.weight;
    collector->kept_squares += sample.weight * sample.weight;
    call->samples++;
    call->self += sample.weight;
    if (call->unpaid == 0 && sample.weight > 0)
        list_unpaid(collector, call);
    call->unpaid += sample.weight;
}

static void take_mapping(struct collector *collector, const struct mmap_record *record, uint64_t ns)
{
    struct mapped_file file = {record->start,
                               record->length,
                               record->offset,
                               record->inode,
                               record->generation,
                               record->path,
                               (double)ns * 1e-9 + collector->calendar_offset};
    space_map(&collector->spaces, spaces_find(&collector->spaces, (pid_t)record->pid), &file);
}

static void leave_region(struct collector *collector, uint32_t thread, uint64_t ns)
{
    if (collector->has_region)
        marks_release(&collector->marks, (pid_t)thread, ns);
}

static void take_record(void *context, const struct perf_event_header *record, uint64_t ns)
{
    struct collector *collector = context;
    struct spaces *spaces = &collector->spaces;
    const struct task_record *task = (const void *)record;
    const struct comm_record *comm = (const void *)record;
    if (record->type == PERF_RECORD_SAMPLE) {
        take_sample(collector, record);
    } else if (record->type == PERF_RECORD_MMAP2) {
        take_mapping(collector, (const void *)record, ns);
    } else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        space_exec(spaces, spaces_find(spaces, (pid_t)comm->pid), comm->name);
        leave_region(collector, comm->thread, ns);
    } else if (record->type == PERF_RECORD_FORK) {
        space_fork(spaces, spaces_find(spaces, (pid_t)task->pid),
                   spaces_find(spaces, (pid_t)task->parent_pid));
    } else if (record->type == PERF_RECORD_EXIT) {
        /* After a loss, the count of a process's threads cannot be trusted. */
        if (collector->lost <= collector->missed_ticks)
            space_end_thread(spaces, spaces_find(spaces, (pid_t)task->pid));
        leave_region(collector, task->thread, ns);
    } else if (record->type == PERF_RECORD_LOST) {
        collector->lost += ((const struct lost_record *)(const void *)record)->count;
    } else if (record->type == PERF_RECORD_THROTTLE) {
        collector->throttled++;
    }
}

void collector_drain(struct collector *collector)
{
    sampling_drain(&collector->sampling, take_record, collector);
}

void collector_pay(struct collector *collector, double joules)
{
    /* A sensor that has not moved will tell of this time later. */
    if (!(joules > collector->joules_paid))
        return;
    double weight = collector->sampled - collector->sampled_when_paid;
    while (collector->unpaid_count) {
        struct call *call = collector->unpaid[--collector->unpaid_count];
        call->joules += (joules - collector->joules_paid) * call->unpaid / weight;
        call->unpaid = 0;
    }
    collector->joules_paid = joules;
    collector->sampled_when_paid = collector->sampled;
}

void collector_add_unsampled(struct collector *collector, double weight)
{
    struct calls *calls = &collector->calls;
    struct call *call = calls_child(calls, &calls->sampled, calls_function(calls, "[unsampled]", ""));
    if (call)
        call->self += weight;
}

void collector_close(struct collector *collector)
{
    sampling_close(&collector->sampling);
    spaces_close(&collector->spaces);
    if (collector->has_region)
        marks_close(&collector->marks);
    calls_free(&collector->calls);
}
