/* perf's event names, and how they are packed. */
#include "sources/perf/event.h"
#include "support/pmu_tree.h"

#include <errno.h>
#include <inttypes.h>
#include <setjmp.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

static struct pool *pool(void)
{
    return &pmu_tree_catalog()->set.pool;
}

static struct perf_event parse(const char *name)
{
    struct perf_event event;
    if (perf_event_parse(&event, name, pool()) < 0)
        fail_msg("%s: %s", name, erg_error());
    return event;
}

static void assert_code(const char *name, uint32_t type, uint64_t config)
{
    struct perf_event event = parse(name);
    assert_int_equal(event.count, 1);
    assert_int_equal(event.codes->type, type);
    assert_int_equal(event.codes->config[0], config);
}

static void assert_rejected(const char *name, const char *cause)
{
    const struct channel *channel;
    assert_int_equal(catalog_find(pmu_tree_catalog(), name, &channel), -EINVAL);
    if (!strstr(erg_error(), cause) || !strstr(erg_error(), name))
        fail_msg("%s gave: %s", name, erg_error());
}

static void generic_names(void **state)
{
    (void)state;
    assert_code("cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
    assert_code("branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
    assert_code("branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES);
    assert_code("L1-dcache-load-misses", PERF_TYPE_HW_CACHE, 0x10000);
    assert_code("LLC-stores", PERF_TYPE_HW_CACHE, 0x102);
    assert_code("node-prefetch-misses", PERF_TYPE_HW_CACHE, 0x10206);
    assert_code("migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS);
    assert_code("r1001A0:u", PERF_TYPE_RAW, 0x1001a0);
    assert_int_equal(parse("cycles:k").modes, PERF_KERNEL);
    assert_int_equal(parse("cycles:ku").modes, PERF_KERNEL | PERF_USER);
    assert_string_equal(pmu_tree_channel("task-clock")->unit, "s");
    assert_true(pmu_tree_channel("task-clock")->scale == 1e-9);
}

static void other_names_are_left_alone(void **state)
{
    (void)state;
    static const char *const names[] = {"", "r", "rxyz", "cycels", "cycels:u", "energy.dram.0", "..", "a b"};
    struct perf_event event;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_int_equal(perf_event_parse(&event, names[i], pool()), -ENOENT);
    assert_int_equal(source_named("perf")->resolve(pmu_tree_catalog(), "page-faults"), -ENOENT);
    assert_int_equal(source_named("perf")->resolve(pmu_tree_catalog(), "context-switches"), -ENOENT);
}

static void captured_formats(void **state)
{
    (void)state;
    const char *captures = getenv("ERGMETER_TEST_CAPTURES");
    if (!captures) {
        print_message("ERGMETER_TEST_CAPTURES is not set\n");
        skip();
    }
    const char *archive = pool_printf(pool(), "%s/sysfs-parts/pmu-format/pmu-format.tar.gz", captures);
    const char *command[] = {"tar", "-xf", archive, "-C", sysroot(), NULL};
    pid_t tar;
    int status;
    assert_int_equal(posix_spawnp(&tar, "tar", NULL, NULL, (char *const *)command, environ), 0);
    assert_int_equal(waitpid(tar, &status, 0), tar);
    assert_int_equal(status, 0);

    assert_code("cpu/mem-stores/", 4, 0x82d0);
    assert_code("mem-stores:u", 4, 0x82d0);
    assert_code("cpu/umask=0x81,mem-stores/k", 4, 0x81d0);
    assert_code("cpu/event=0x3c,edge,inv,cmask=2/", 4, 0x284003c);
    assert_code("cpu/instructions/", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
    assert_code("fake/splitevent=0xb/", 4, 0x25);
    assert_int_equal(parse("cpu/event=0xb7,offcore_rsp=0x3fbc008091/").codes->config[1], 0x3fbc008091);
    assert_string_equal(parse("fake/scaled/").unit, "J");
    assert_true(parse("fake/scaled/").scale == 2.5e-10);
    assert_true(parse("united").scale == 1);
}

static uint64_t random_word(void)
{
    static uint64_t seed = 20240229;
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return seed ^ seed >> 29;
}

/* Fields are dealt random bits of the three words, and random values. */
static void fields_survive_packing(void **state)
{
    (void)state;
    enum { ROUNDS = 100, FIELDS = 6 };
    pmu_tree_add("odd", 30, NULL, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t taken[PERF_CONFIGS] = {0};
        uint64_t expected[PERF_CONFIGS] = {0};
        const char *terms = "";
        for (int field = 0; field < FIELDS; field++) {
            size_t word = random_word() % PERF_CONFIGS;
            struct cpu_list bits = {{random_word() & ~taken[word]}};
            if (!bits.words[0])
                continue;
            taken[word] |= bits.words[0];
            uint64_t value = random_word() >> (64 - cpu_list_count(&bits));
            for (int bit = cpu_list_next(&bits, -1), n = 0; bit >= 0; bit = cpu_list_next(&bits, bit), n++)
                expected[word] |= (value >> n & 1) << bit;
            struct text ranges = {0};
            cpu_list_format(&bits, &ranges);
            pmu_tree_write(pool_printf(pool(), "odd/format/f%d", field), "config%.0zu:%s", word, ranges.data);
            text_free(&ranges);
            terms =
                pool_printf(pool(), field % 2 ? "%s,f%d=%" PRIu64 : "%s,f%d=0x%" PRIx64, terms, field, value);
        }
        struct perf_event event = parse(pool_printf(pool(), "odd/%s/", terms + 1));
        assert_memory_equal(event.codes->config, expected, sizeof(expected));
    }
}

static void malformed_names(void **state)
{
    (void)state;
    pmu_tree_add("cpu", 4, NULL, NULL);
    pmu_tree_add("uncore_cha_0", 20, "cpumask", "0");
    pmu_tree_add("uncore_imc_0", 21, "cpumask", "0");
    pmu_tree_write("cpu/format/far", "config3:0-7");
    pmu_tree_write("cpu/events/loads", "event=1");
    pmu_tree_write("cpu/events/stores", "event=?");
    pmu_tree_write("cpu/events/askew", "event=1");
    pmu_tree_write("cpu/events/askew.scale", "1,5");
    pmu_tree_write("uncore_cha_0/events/clockticks", "event=0");
    pmu_tree_write("uncore_imc_0/events/clockticks", "event=0");
    pmu_tree_write("/sys/kernel/tracing/events/sched/sched_switch/id", "300");
    static const char *const cases[][2] = {
        {"cpu/event=1", "should look like"},
        {"/event=1/", "should look like"},
        {"../event=1/", "should look like"},
        {"cpu//", "no event"},
        {"cpu/event=1,/", "not the name"},
        {"cpu/event=/", "needs a number"},
        {"cpu/event=-1/", "needs a number"},
        {"absent/event=0x/", "needs a number"},
        {"cpu/config=0x10000000000000000/", "64 bits"},
        {"cpu/event=256/", "8 bits"},
        {"cpu/evnt=1/", "did you mean 'event'"},
        {"cpu/far=1/", "config3"},
        {"cpu/loads,askew/", "two events"},
        {"cpu/stores/", "needs event=NUMBER"},
        {"cpu/askew/", "'1,5'"},
        {"cpu/loads/p", "not a modifier"},
        {"cycles:", "not a modifier"},
        {"cycles:ppp", "not a modifier"},
        {"task-clock:u", "leave out the modifier"},
        {"uncore_imc/clockticks/u", "leave out the modifier"},
        {"cpu-migrations:u", "only in the kernel"},
        {"sched:sched_switch:u", "only in the kernel"},
        {"sched:sched_swatch", "no such tracepoint"},
        {"clockticks", "uncore_cha/clockticks/ or uncore_imc/clockticks/"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_rejected(cases[i][0], cases[i][1]);
    assert_code("cpu/stores,event=7/", 4, 7);
    assert_code("sched:sched_switch", PERF_TYPE_TRACEPOINT, 300);
}

static void what_this_machine_lacks_is_unavailable(void **state)
{
    (void)state;
    pmu_tree_add("msr", 9, NULL, NULL);
    pmu_tree_write("msr/events/cpu_thermal_margin", "event=7");
    pmu_tree_write("msr/events/cpu_thermal_margin.snapshot", "1");
    static const char *const cases[][2] = {{"uncore_imc/event=4/", "no PMU named uncore_imc"},
                                           {"msr/cpu_thermal_margin/", "a level"},
                                           {"sched:sched_switch", "tracefs"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(channel_is_available(pmu_tree_channel(cases[i][0])));
        assert_non_null(strstr(pmu_tree_channel(cases[i][0])->reason, cases[i][1]));
    }
}

static void boxes_are_one_channel(void **state)
{
    (void)state;
    for (unsigned box = 0; box < 12; box++) {
        pmu_tree_add(pool_printf(pool(), "uncore_imc_%u", box), 20 + box, "cpumask", "0,28");
        pmu_tree_write(pool_printf(pool(), "uncore_imc_%u/events/reads", box), "event=4");
    }
    pmu_tree_add("uncore_imc_free_running_0", 40, "cpumask", "0,28");
    pmu_tree_write("uncore_imc_0/events/reads.scale", "6.103515625e-5");
    pmu_tree_write("uncore_imc_0/events/reads.unit", "MiB");
    assert_int_equal(parse("uncore_imc/reads/").count, 12);
    assert_int_equal(parse("imc/event=4/").count, 12);
    assert_int_equal(parse("reads").count, 12);
    assert_code("uncore_imc_11/reads/", 31, 4);
    const struct channel *channel = pmu_tree_channel("uncore_imc/reads/");
    assert_string_equal(channel->source, "perf-shared");
    assert_string_equal(channel->unit, "B");
    assert_true(channel->scale == 64 && channel_is_shared(channel) && channel->flags & CHANNEL_FROM_OPEN);
}

static void arm_hybrids_use_their_own_events(void **state)
{
    (void)state;
    pmu_tree_add("armv8_cortex_a55", 8, "cpus", "0-3");
    pmu_tree_add("armv8_cortex_a76", 9, "cpus", "4-7");
    pmu_tree_add("armv8_cortex_x1", 10, "cpus", "");
    pmu_tree_write("armv8_cortex_a55/events/inst_retired", "event=0x0008");
    pmu_tree_write("armv8_cortex_a76/events/inst_retired", "event=0x0008");
    struct perf_event event = parse("instructions");
    assert_int_equal(event.count, 2);
    assert_int_equal(event.codes[1].type, 9);
    assert_int_equal(event.codes[1].config[0], 8);
    assert_int_equal(parse("r11").codes[0].type, 8);
    assert_null(parse("inst_retired").witnesses);
    assert_non_null(parse("armv8_cortex_a76/inst_retired/").witnesses);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, pmu_tree_create, pmu_tree_remove)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(generic_names),         TEST(other_names_are_left_alone),
        TEST(captured_formats),      TEST(fields_survive_packing),
        TEST(malformed_names),       TEST(what_this_machine_lacks_is_unavailable),
        TEST(boxes_are_one_channel), TEST(arm_hybrids_use_their_own_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
