#include "os/clock.h"
#include "sources/gpu/gpu.h"

#include <errno.h>
#include <math.h>

/* A counter is judged over at least this long, which is several steps of the slowest. */
static const double CHECK_SECONDS = 0.35;
/* Of the lowest power seen so far. It leaves room for a GPU that idles between two busy readings. */
static const double LEAST_SHARE = 0.25;

struct slot {
    struct gpu_sensor sensor;
    size_t same_call; /* the first slot that asks the library the same question */
    struct reading answer;

    /* For an energy counter: its last check against power. */
    double checked_at, least_watts;
    uint64_t checked_count;
    bool stuck;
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
                              .least_watts = NAN};
        while (reader->slots[slot->same_call].sensor.gpu.number != slot->sensor.gpu.number ||
               reader->slots[slot->same_call].sensor.quantity != slot->sensor.quantity)
            slot->same_call++;
    }
    return reader;
}

/* Drivers have frozen the counter, or scaled it wrongly, while the GPU drew power. */
static bool is_stuck(struct slot *slot)
{
    const struct gpu *gpu = &slot->sensor.gpu;
    double now = clock_seconds();
    if (slot->checked_at && now - slot->checked_at < CHECK_SECONDS)
        return slot->stuck;
    struct reading power;
    if (gpu_ask(gpu, GPU_POWER, &power) == 0)
        slot->least_watts = fmin(slot->least_watts, power.level);
    double joules = (double)(slot->answer.count - slot->checked_count) * gpu->joules_per_count;
    double least = LEAST_SHARE * slot->least_watts * (now - slot->checked_at);
    slot->stuck = slot->checked_at && (isnan(least) ? joules == 0 : joules < least);
    slot->checked_at = now;
    slot->checked_count = slot->answer.count;
    return slot->stuck;
}

static void ask(struct slot *slot)
{
    const struct gpu *gpu = &slot->sensor.gpu;
    slot->answer.error = gpu_ask(gpu, slot->sensor.quantity, &slot->answer);
    if (slot->sensor.quantity != GPU_ENERGY)
        return;
    if (slot->answer.error)
        slot->checked_at = 0;
    else if (is_stuck(slot))
        slot->answer.error = ESTALE;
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
