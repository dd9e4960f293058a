#include "os/clock.h"
#include "sources/gpu/gpu.h"

#include <errno.h>
#include <math.h>

/* A counter is judged over at least this long, which is several steps of the slowest. */
static const double CHECK_SECONDS = 0.35;
/* Of the lowest power seen so far. It leaves room for a GPU that idles between two busy readings. */
static const double LEAST_SHARE = 0.25;

/* An energy counter's last check against power. */
struct check {
    double seconds; /* 0 before the first */
    uint64_t count;
    double watts, least_watts;
    enum { SOUND, JUST_FAILED, FAILED } verdict;
};

struct slot {
    struct gpu_sensor sensor;
    size_t same_call; /* the first slot that asks the library the same question */
    struct reading answer;
    struct check check;
};

struct reader {
    size_t count;
    struct slot slots[];
};

void *gpu_open(struct channel *const *channels, size_t count, const struct target *target, struct pool *pool)
{
    (void)target;
    struct reader *reader = pool_alloc(pool, sizeof(*reader) + count * sizeof(struct slot));
    for (; reader && reader->count < count; reader->count++) {
        struct slot *slot = &reader->slots[reader->count];
        *slot = (struct slot){.sensor = *(const struct gpu_sensor *)channels[reader->count]->detail,
                              .check.least_watts = NAN};
        while (reader->slots[slot->same_call].sensor.gpu.number != slot->sensor.gpu.number ||
               reader->slots[slot->same_call].sensor.quantity != slot->sensor.quantity)
            slot->same_call++;
    }
    return reader;
}

/* Drivers have frozen the counter, or scaled it wrongly, while the GPU drew power. */
static void check_against_power(struct check *check, const struct gpu *gpu, struct reading *energy)
{
    double now = clock_seconds();
    bool restart = !check->seconds || check->verdict == JUST_FAILED;
    if (!restart && now - check->seconds < CHECK_SECONDS)
        return;
    struct reading power;
    double watts = gpu_ask(gpu, GPU_POWER, &power) == 0 ? power.level : NAN;
    struct check last = *check;
    *check = (struct check){now, energy->count, watts, fmin(last.least_watts, watts), last.verdict};
    if (restart) {
        check->verdict = last.verdict == SOUND ? SOUND : FAILED;
        return;
    }
    double seconds = now - last.seconds;
    double joules = (double)(energy->count - last.count) * gpu->joules_per_count;
    double by_power = (last.watts + watts) / 2 * seconds;
    if (joules > fmax(0, LEAST_SHARE * check->least_watts * seconds)) {
        check->verdict = SOUND;
    } else if (last.verdict == SOUND && by_power > joules) {
        /* Readings since the last check have been given out, so this one makes up for them. */
        energy->count = last.count + (uint64_t)(by_power / gpu->joules_per_count);
        check->verdict = JUST_FAILED;
    } else {
        check->verdict = FAILED;
    }
}

static void ask(struct slot *slot)
{
    slot->answer.error = gpu_ask(&slot->sensor.gpu, slot->sensor.quantity, &slot->answer);
    if (slot->answer.error) {
        slot->check.seconds = 0;
    } else if (slot->sensor.quantity == GPU_ENERGY) {
        check_against_power(&slot->check, &slot->sensor.gpu, &slot->answer);
        slot->answer.error = slot->check.verdict == FAILED ? ESTALE : 0;
    }
}

bool gpu_read(void *opened, uint64_t ticks, struct reading *readings)
{
    (void)ticks;
    struct reader *reader = opened;
    bool all = true;
    for (size_t i = 0; i < reader->count; i++) {
        struct slot *slot = &reader->slots[i];
        if (slot->same_call == i)
            ask(slot);
        readings[i] = reader->slots[slot->same_call].answer;
        if (slot->sensor.bits)
            readings[i].level = (readings[i].count & slot->sensor.bits) != 0;
        all &= !readings[i].error;
    }
    return all;
}

void gpu_close(void *opened)
{
    (void)opened;
}
