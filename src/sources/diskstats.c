/* Each disk's throughput, operations, busy share and latency, from /proc/diskstats. */
#include "core/catalog.h"
#include "os/clock.h"
#include "os/sysfs.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DISKSTATS "/proc/diskstats"

/* After the name. Newer kernels add discards and flushes, which are left out. */
enum {
    READS,
    READS_MERGED,
    READ_SECTORS,
    READ_MS,
    WRITES,
    WRITES_MERGED,
    WRITE_SECTORS,
    WRITE_MS,
    IN_FLIGHT,
    BUSY_MS,
    COLUMNS
};
enum { LONGEST_NAME = 63, SECTOR_BYTES = 512 };

/* More requests than any disk has waiting. It sets how often the 32-bit times must be read. */
static const double DEEPEST_QUEUE = 65536;

static const struct rate {
    const char *name, *unit, *about;
    double scale;
    unsigned columns; /* a bit for each that it adds up */
} rates[] = {
    {"read-rate", "B/s", "bytes read from the disk", SECTOR_BYTES, 1U << READ_SECTORS},
    {"write-rate", "B/s", "bytes written to the disk", SECTOR_BYTES, 1U << WRITE_SECTORS},
    {"iops", "op/s", "reads and writes completed", 1, 1U << READS | 1U << WRITES},
    {"busy", "fraction", "time with a request under way", 1e-9, 1U << BUSY_MS},
    {"queue", "ratio", "reads and writes under way, on average", 1e-3, 1U << READ_MS | 1U << WRITE_MS},
};
enum { READ_RATE, WRITE_RATE, IOPS, BUSY, QUEUE };

struct row {
    char name[LONGEST_NAME + 1];
    uint64_t columns[COLUMNS];
};

/* A channel's detail. */
struct detail {
    const char *disk;
    const struct rate *rate;
};

struct reader {
    int fd;
    struct text text;
    struct disk {
        const char *name;
        uint64_t last[COLUMNS], totals[COLUMNS]; /* BUSY_MS's total is in nanoseconds */
        uint64_t read_at, owed_ns;
    } * disks;
    size_t disk_count;
    struct output {
        const struct disk *disk;
        unsigned columns;
    } * outputs;
    size_t count;
};

static bool parse_row(const char *line, const char *end, struct row *row)
{
    const char *name = line + strspn(line, " 0123456789");
    size_t length = strcspn(name, " \n");
    if (!length || length > LONGEST_NAME)
        return false;
    /* As in sysfs, cciss/c0d0 becomes cciss!c0d0. */
    for (size_t i = 0; i < length; i++)
        row->name[i] = (char)(isalnum((unsigned char)name[i]) || strchr("-_.", name[i]) ? name[i] : '!');
    row->name[length] = '\0';
    const char *at = name + length;
    for (size_t i = 0; i < COLUMNS; i++) {
        char *after;
        row->columns[i] = strtoull(at, &after, 10);
        if (after == at || after > end)
            return false;
        at = after;
    }
    return true;
}

static bool next_row(const char **cursor, struct row *row)
{
    for (const char *end; (end = strchr(*cursor, '\n'));) {
        const char *line = *cursor;
        *cursor = end + 1;
        if (parse_row(line, end, row))
            return true;
    }
    return false;
}

static bool is_numbered(const char *name, const char *stem)
{
    const char *rest = starts_with(name, stem) ? name + strlen(stem) : "";
    return *rest && !rest[strspn(rest, "0123456789")];
}

/* Partitions follow their disk: sda1 after sda, nvme0n1p1 after nvme0n1. */
static bool is_partition_of(const char *name, const char *disk)
{
    if (!disk || !starts_with(name, disk))
        return false;
    const char *rest = name + strlen(disk);
    return is_numbered(rest, isdigit((unsigned char)rest[-1]) ? "p" : "");
}

static void add_disk(struct catalog *catalog, const char *disk, unsigned flags, double cost)
{
    struct pool *pool = &catalog->set.pool;
    for (const struct rate *rate = rates; rate != rates + COUNT_OF(rates); rate++) {
        bool is_queue = rate == &rates[QUEUE];
        struct channel channel = {
            .name = pool_printf(pool, "disk.%s.%s", disk, rate->name),
            .unit = rate->unit,
            .about = rate->about,
            .kind = CHANNEL_RATE,
            .scope = SCOPE_NODE,
            .flags = CHANNEL_FROM_OPEN | (is_queue ? CHANNEL_DETAIL : flags),
            .scale = rate->scale,
            .wrap = is_queue ? UINT64_C(1) << 32 : 0,
            .max_rate = is_queue ? DEEPEST_QUEUE : 0,
            .read_cost = cost,
            .detail = pool_copy(pool, &(struct detail){disk, rate}, sizeof(struct detail)),
        };
        if (channel.detail)
            catalog_add(catalog, &channel);
    }
    catalog_add(catalog, &(struct channel){
                             .name = pool_printf(pool, "disk.%s.latency", disk),
                             .unit = "s",
                             .about = "the mean time of a read or write, its wait in the queue included",
                             .kind = CHANNEL_FORMULA,
                             .scope = SCOPE_NODE,
                             .flags = flags,
                             .formula = pool_printf(pool, "{disk.%s.queue} / {disk.%s.iops}", disk, disk),
                         });
}

static void discover(struct catalog *catalog)
{
    struct pool *pool = &catalog->set.pool;
    struct text text = {0};
    int result = sys_read_all(&text, DISKSTATS);
    /* Any one channel costs a read of the whole file. */
    double cost = 2e-6 + (double)text.length * 2e-9;
    const char *disk = NULL;
    struct row row;
    for (const char *cursor = text_string(&text); next_row(&cursor, &row);) {
        const char *name = pool_string(pool, row.name);
        bool partition = is_partition_of(name, disk);
        disk = partition ? disk : name;
        bool in_memory = is_numbered(name, "loop") || is_numbered(name, "ram") || is_numbered(name, "zram");
        add_disk(catalog, name, partition || in_memory ? CHANNEL_DETAIL : 0, cost);
    }
    text_free(&text);
    catalog_add_missing(catalog, "disk.*", "",
                        result < 0 ? pool_printf(pool, DISKSTATS " cannot be read: %s", strerror(-result))
                                   : DISKSTATS " lists no disk",
                        NULL);
}

static void close_disks(void *opened)
{
    struct reader *reader = opened;
    close(reader->fd);
    text_free(&reader->text);
}

static struct disk *find_disk(const struct reader *reader, const char *name)
{
    for (size_t i = 0; i < reader->disk_count; i++)
        if (strcmp(reader->disks[i].name, name) == 0)
            return &reader->disks[i];
    return NULL;
}

static void *open_disks(struct channel *const *channels, size_t count, const struct target *target,
                        struct pool *pool)
{
    (void)target;
    struct reader *reader = pool_alloc(pool, sizeof(*reader));
    if (!reader || !(reader->disks = pool_alloc(pool, count * sizeof(*reader->disks))) ||
        !(reader->outputs = pool_alloc(pool, count * sizeof(*reader->outputs))))
        return NULL;
    for (; reader->count < count; reader->count++) {
        const struct detail *detail = channels[reader->count]->detail;
        struct disk *disk = find_disk(reader, detail->disk);
        if (!disk) {
            disk = &reader->disks[reader->disk_count++];
            disk->name = detail->disk;
        }
        reader->outputs[reader->count] = (struct output){disk, detail->rate->columns};
    }
    reader->fd = sys_open(O_RDONLY, DISKSTATS);
    return reader->fd < 0 ? NULL : reader;
}

/* Times are 32 bits wide, and on a 32-bit kernel the rest too. Any other step back is a new device. */
static uint64_t growth(uint64_t before, uint64_t now)
{
    if (now >= before)
        return now - before;
    uint32_t wrapped = (uint32_t)(now - before);
    return before <= UINT32_MAX && wrapped <= INT32_MAX ? wrapped : now;
}

static void advance(struct disk *disk, const struct row *row, uint64_t now)
{
    for (size_t i = 0; disk->read_at && i < COLUMNS; i++) {
        uint64_t step = growth(disk->last[i], row->columns[i]);
        if (i == BUSY_MS) {
            /* It grows in whole jiffies, so a step can be longer than the interval. */
            uint64_t elapsed = now - disk->read_at;
            disk->owed_ns += step * 1000000;
            step = disk->owed_ns < elapsed ? disk->owed_ns : elapsed;
            disk->owed_ns -= step;
        }
        disk->totals[i] += step;
    }
    memcpy(disk->last, row->columns, sizeof(disk->last));
    disk->read_at = now;
}

static bool read_disks(void *opened, uint64_t ticks, struct reading *readings)
{
    (void)ticks;
    struct reader *reader = opened;
    int result = sys_reread_all(reader->fd, &reader->text);
    uint64_t now = clock_ns();
    struct row row;
    for (const char *cursor = text_string(&reader->text); result == 0 && next_row(&cursor, &row);) {
        struct disk *disk = find_disk(reader, row.name);
        if (disk)
            advance(disk, &row, now);
    }
    bool all = true;
    for (size_t i = 0; i < reader->count; i++) {
        const struct output *output = &reader->outputs[i];
        readings[i].count = 0;
        for (size_t column = 0; column < COLUMNS; column++)
            readings[i].count += output->columns >> column & 1 ? output->disk->totals[column] : 0;
        readings[i].error = result < 0 ? -result : output->disk->read_at == now ? 0 : ENODEV;
        all &= !readings[i].error;
    }
    return all;
}

const struct source source_diskstats = {
    .name = "diskstats",
    .prefixes = (const char *const[]){"disk.", NULL},
    .discover = discover,
    .open = open_disks,
    .read = read_disks,
    .close = close_disks,
};
