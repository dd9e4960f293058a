/* ergmeter profile: samples a command's call stacks. */
#include "analysis/values.h"
#include "base/error.h"
#include "core/meter.h"
#include "os/files.h"
#include "output.h"
#include "profile/caveats.h"
#include "sensor_options.h"
#include "subject.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* The rate is a prime, so as not to keep step with a program's own timers. */
enum { DEFAULT_RATE = 293, HIGHEST_RATE = 100000, DEFAULT_STACK = 32768, LARGEST_STACK = 65000 };

/* Soon enough to read a program before a build removes it, and well within what regions' marks remember. */
static const double DRAIN_PERIOD = 0.1;
static const double ENERGY_PERIOD = 0.01;
static const double SLOW_SENSOR = 0.05;

static const struct form {
    const char *option;
    void (*render)(const struct profile *profile, struct text *out);
} forms[] = {
    {"json", profile_json}, {"csv", profile_csv}, {"folded", profile_folded}, {"flame", profile_flame}};

struct job {
    const char *region, *folder;
    bool by_energy;
    struct pool pool;
    struct subject subject;
    int signals;
    struct collector collector;
    struct meter meter;
    struct run_totals run;
    struct output outputs[COUNT_OF(forms)];
};

static int parse_count(const struct arguments *arguments, const char *option, uint64_t most, uint64_t *count)
{
    const char *given = option_value(arguments, option);
    if (!given)
        return 0;
    char *end;
    *count = strtoull(given, &end, 10);
    if (*end || *given < '0' || *given > '9' || *count < 1 || *count > most)
        return fail(EINVAL, "--%s takes a whole number from 1 to %" PRIu64 ", not '%s'", option, most, given);
    return 0;
}

static int check_destinations(const struct arguments *arguments)
{
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        const char *path = option_value(arguments, forms[i].option);
        for (size_t earlier = 0; path && earlier < i; earlier++) {
            const char *other = option_value(arguments, forms[earlier].option);
            if (other && strcmp(path, other) == 0)
                return fail(EINVAL, "--%s and --%s cannot both go to '%s'", forms[earlier].option,
                            forms[i].option, path);
        }
    }
    return 0;
}

static int make_plan(struct job *job, const struct arguments *arguments)
{
    const char *event = option_value(arguments, "event");
    const char *weight = option_value(arguments, "weight");
    struct sampling_plan *plan = &job->collector.sampling.plan;
    *plan = (struct sampling_plan){.event = event ? event : CPU_TIME, .rate = DEFAULT_RATE};
    job->region = option_value(arguments, "region");
    job->folder = option_value(arguments, "output");
    job->by_energy = weight;
    if (!arguments->operand_count)
        return fail(EINVAL, "profile needs a command, as in `ergmeter profile -- make`");
    if (weight && strcmp(weight, "energy") != 0)
        return fail(EINVAL, "--weight takes 'energy', not '%s': -e chooses what is sampled", weight);
    if (option_nth(arguments, "event", 1) || option_nth(arguments, "region", 1))
        return fail(EINVAL, "a profile takes one event and at most one region");
    if (option_value(arguments, "rate") && option_value(arguments, "period"))
        return fail(EINVAL, "choose one of --rate and --period");
    uint64_t stack_size = DEFAULT_STACK;
    int result = parse_count(arguments, "rate", HIGHEST_RATE, &plan->rate);
    if (result == 0)
        result = parse_count(arguments, "period", INT64_MAX, &plan->period);
    if (result == 0)
        result = parse_count(arguments, "stack-size", LARGEST_STACK, &stack_size);
    plan->stack_size = (stack_size + 7) / 8 * 8;
    return result < 0 ? result : check_destinations(arguments);
}

static int open_meter(struct job *job, const struct arguments *arguments)
{
    struct target target = {
        .kind = TARGET_COMMAND, .id = job->subject.child, .command = &job->subject.launch->times};
    int result = sensor_options_apply(arguments);
    if (result == 0)
        result = meter_select(&job->meter, job->by_energy ? "cpu-time,energy" : "cpu-time", 0);
    if (result == 0)
        result = meter_open(&job->meter, &target, BOARD_SENSORS_ONLY);
    if (result < 0)
        return result;
    const struct channel *energy = channel_set_find(&job->meter.board.channels, "energy");
    if (job->by_energy && energy && !channel_is_available(energy))
        return fail(ENOTSUP, "cannot weigh by energy: %s; fix: %s", energy->reason,
                    energy->fix ? energy->fix : "see `ergmeter doctor`");
    job->run = (struct run_totals){.id = job->meter.board.header->id,
                                   .command = {(const char **)arguments->operands, arguments->operand_count},
                                   .start = clock_calendar(),
                                   .exit_status = -1,
                                   .channels = &job->meter.board.channels,
                                   .tallies = job->meter.total};
    run_totals_locate(&job->run, &job->pool);
    return 0;
}

/* So that a folder that is closed to us is known at once, and a killed profile leaves an unfinished record.
 */
static int begin_record(const struct job *job)
{
    struct run_totals nothing_yet = job->run;
    nothing_yet.channels = &(struct channel_set){0};
    int result = make_folder(job->folder);
    if (result == 0)
        result = record_write_machine(job->folder, job->run.id);
    return result < 0 ? result : record_write_totals(job->folder, &nothing_yet, 0);
}

static int open_all(struct job *job, const struct arguments *arguments)
{
    raise_descriptor_limit();
    job->signals = signalfd(-1, &job->subject.signals, SFD_CLOEXEC);
    if (job->signals < 0)
        return fail(errno, "cannot wait for signals: %s", strerror(errno));
    int result = open_meter(job, arguments);
    if (result == 0)
        result = collector_open(&job->collector, job->subject.child, job->region);
    if (result == 0 && job->region)
        result = subject_set_variable(&job->subject, MARKS_VARIABLE, job->collector.marks.address);
    if (result == 0 && job->folder)
        result = begin_record(job);
    /* Last, so that a mistake elsewhere does not empty an earlier result. */
    for (size_t i = 0; result == 0 && i < COUNT_OF(forms); i++)
        result = output_open(&job->outputs[i], option_value(arguments, forms[i].option));
    return result;
}

static struct erg_value so_far(const struct job *job, const char *channel, struct pool *pool)
{
    struct erg_values values =
        values_evaluate(job->run.channels, job->meter.total, NULL, VALUES_OF_RUN, pool);
    const struct value *value = values_find(&values, channel);
    return value ? value->public
                 : (struct erg_value){.value = NAN, .status = ERG_UNAVAILABLE, .reason = "out of memory"};
}

/* After the meter has been read, so that the samples and the joules are of the same time. */
static void collect(struct job *job, bool pays)
{
    collector_drain(&job->collector);
    if (!pays)
        return;
    struct pool pool = {0};
    collector_pay(&job->collector, so_far(job, "energy", &pool).value);
    pool_free(&pool);
}

static void follow(struct job *job)
{
    /* Long enough that a running thread has a sample in each. */
    double energy_period = fmax(ENERGY_PERIOD, 2.0 / (double)job->collector.sampling.plan.rate);
    double energy_due = job->by_energy ? clock_seconds() + energy_period : INFINITY;
    while (!subject_wait(&job->subject, 0)) {
        bool pays = clock_seconds() >= energy_due;
        if (pays) {
            meter_sample(&job->meter);
            energy_due = clock_seconds() + energy_period;
        }
        collect(job, pays);
        sampling_wait(&job->collector.sampling, job->signals,
                      fmin(DRAIN_PERIOD, energy_due - clock_seconds()));
    }
}

static void weigh_by_energy(struct job *job, struct profile *profile)
{
    struct erg_value energy = so_far(job, "energy", &job->pool);
    if (energy.status == ERG_UNAVAILABLE) {
        profile_warn(profile, &job->pool, "weighed by %s, since energy is unavailable: %s", profile->weight,
                     energy.reason);
        job->by_energy = false;
        return;
    }
    profile->weight = "energy";
    profile->unit = "J";
    profile->status = energy.status == ERG_ESTIMATED ? ERG_ESTIMATED : ERG_ATTRIBUTED;
    profile->whole = energy.value;
    if (energy.reason)
        profile_warn(profile, &job->pool, "energy: %s", energy.reason);
    const struct channel *slowest = NULL;
    for (size_t i = 0; i < job->run.channels->count; i++) {
        const struct channel *channel = job->run.channels->items[i];
        if (strcmp(channel->unit, "J") == 0 && channel_is_available(channel) &&
            channel->update_period >= (slowest ? slowest->update_period : SLOW_SENSOR))
            slowest = channel;
    }
    if (slowest)
        profile_warn(profile, &job->pool, "%s has a new reading only every %g s, which blurs shorter phases",
                     slowest->name, slowest->update_period);
}

/* perf's clock runs on while a hypervisor has the CPU. The scheduler's does not, but it lacks the children
 * that nobody waited for. */
static double without_stolen_time(struct job *job, double counted)
{
    double scheduled = so_far(job, CPU_TIME, &job->pool).value;
    return scheduled > 0.9 * job->collector.sampled ? fmin(counted, scheduled) : counted;
}

static void finish(struct job *job, struct profile *profile)
{
    struct collector *collector = &job->collector;
    struct sampling_totals totals = sampling_totals(&collector->sampling);
    if (collector->sampling.is_clock)
        totals.counted = without_stolen_time(job, totals.counted);
    uint64_t lost = totals.lost > collector->lost ? totals.lost : collector->lost;
    collector->lost = lost > collector->missed_ticks ? lost - collector->missed_ticks : 0;
    *profile = (struct profile){.collector = collector,
                                .run = &job->run,
                                .region = job->region,
                                .weight = collector->sampling.plan.event,
                                .unit = collector->sampling.channel.unit,
                                .status = ERG_ESTIMATED,
                                .whole = totals.counted};
    if (job->by_energy)
        weigh_by_energy(job, profile);
    profile_add_caveats(profile, totals.counted, &job->pool);
    double unsampled = profile_unsampled(collector, totals.counted);
    if (unsampled > 0 && !job->region && !job->by_energy)
        collector_add_unsampled(collector, unsampled);
    spaces_close(&collector->spaces);
    calls_finish(&collector->calls, job->by_energy);
    double share = collector->calls.root.total / profile->whole;
    if (job->by_energy && !job->region && share < 0.9)
        profile_warn(
            profile, &job->pool,
            "%.0f%% of the energy was used while no sample was taken, as when the command waits, and is "
            "in no stack",
            100 * (1 - share));
}

static int write_results(struct job *job, const struct profile *profile)
{
    if (job->collector.calls.pool.failed || job->pool.failed)
        return fail_no_memory();
    struct text out = {0};
    profile_text(profile, &out);
    text_drain(&out, stderr);
    int result = 0;
    if (job->folder) {
        profile_record(profile, &out);
        const char *name = record_file_name(&job->pool, "profile", job->run.id, 0);
        result = replace_file(pool_printf(&job->pool, "%s/%s", job->folder, name), &out);
        if (result == 0)
            result = record_write_totals(job->folder, &job->run, 0);
        text_clear(&out);
    }
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (!job->outputs[i].stream)
            continue;
        forms[i].render(profile, &out);
        text_drain(&out, job->outputs[i].stream);
        int closed = output_close(&job->outputs[i]);
        result = closed < 0 ? closed : result;
    }
    if (out.failed)
        result = fail_no_memory();
    text_free(&out);
    return result;
}

static int measure(struct job *job)
{
    int result = meter_start(&job->meter);
    if (result < 0)
        return result;
    job->run.start = clock_calendar();
    subject_release(&job->subject);
    follow(job);
    bool ran = subject_reap(&job->subject);
    meter_stop(&job->meter);
    if (!ran)
        return 0;
    collect(job, job->by_energy);
    job->run.ended = true;
    job->run.exit_status = job->subject.exit_status;
    job->run.signal = job->subject.signal;
    struct profile profile;
    finish(job, &profile);
    return write_results(job, &profile);
}

static int profile_main(const struct arguments *arguments)
{
    struct job job = {.signals = -1};
    int result = make_plan(&job, arguments);
    if (result < 0)
        return subject_exit_status(&job.subject, result);
    result = subject_prepare(&job.subject, arguments->operands, 0);
    if (result == 0)
        result = open_all(&job, arguments);
    if (result == 0)
        result = measure(&job);
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        output_close(&job.outputs[i]);
    if (job.signals >= 0)
        close(job.signals);
    collector_close(&job.collector);
    meter_close(&job.meter);
    subject_close(&job.subject);
    pool_free(&job.pool);
    return subject_exit_status(&job.subject, result);
}

const struct command command_profile = {
    .name = "profile",
    .operands = "[--] CMD [ARGUMENT...]",
    .summary = "find the functions in which a command spends its time or energy",
    .options =
        (const struct option_spec[]){
            {'e', "event", "NAME", "sample on this counter, such as cache-misses; cpu-time by default"},
            {0, "rate", "N", "samples a second for each running thread; 293 by default"},
            {0, "period", "N", "instead, a sample for every N of a counter's events"},
            {0, "weight", "energy", "weigh the stacks by joules"},
            {0, "region", "NAME", "keep only samples of threads that have this region open"},
            {0, "stack-size", "BYTES", "how much of the stack a sample copies; 32768 by default"},
            {0, "folded", "FILE", "write folded stacks to FILE; - is standard output"},
            {0, "flame", "FILE", "write a flame graph to FILE, as SVG"},
            {'o', "output", "DIR", "keep the stacks in a record"},
            SENSOR_OPTIONS,
            OPTION_JSON,
            OPTION_CSV,
            {0}},
    .wraps_program = true,
    .run = profile_main,
};
