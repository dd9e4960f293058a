/* Which events share a group or a pass, on a stand-in kernel: formulas' inputs, and Intel's top-down. */
#include "core/selection.h"
#include "os/clock.h"
#include "perf_stand_in.h"
#include "sources/perf/passes.h"
#include "support/pmu_tree.h"

#include "core/readers.h"

#include <math.h>
#include <setjmp.h>

#include <cmocka.h>

static const struct target caller = {.kind = TARGET_CALLER};
static struct channel_set selected;
static struct readers readers;
static struct reading readings[16];

static int set_up(void **state)
{
    kernel = (struct stand_in){0};
    clock_init();
    return pmu_tree_create(state);
}

static int tear_down(void **state)
{
    readers_close(&readers);
    readers = (struct readers){0};
    channel_set_free(&selected);
    assert_int_equal(open_events(), 0);
    return pmu_tree_remove(state);
}

static void add_topdown(const char *pmu, int shares)
{
    struct pool *pool = &selected.pool;
    kernel.shares = shares;
    pmu_tree_write("/proc/cpuinfo", "vendor_id : GenuineIntel");
    pmu_tree_write(pool_printf(pool, "%s/format/umask", pmu), "config:8-15");
    if (!shares)
        return;
    pmu_tree_write(pool_printf(pool, "%s/events/slots", pmu), "event=0x00,umask=0x4");
    pmu_tree_write(pool_printf(pool, "%s/events/topdown-retiring", pmu), "event=0x00,umask=0x80");
}

static void make_intel(int shares)
{
    pmu_tree_add("cpu", BIG, NULL, NULL);
    add_topdown("cpu", shares);
}

static void make_hybrid(void)
{
    pmu_tree_add("cpu_core", BIG, "cpus", "0-1");
    pmu_tree_add("cpu_atom", LITTLE, "cpus", "2-3");
    add_topdown("cpu_core", 8);
}

static void define(const char *name, const char *formula)
{
    catalog_add(pmu_tree_catalog(),
                &(struct channel){.name = name, .formula = formula, .kind = CHANNEL_FORMULA});
}

static void choose(const char *names)
{
    assert_int_equal(select_channels(&selected, pmu_tree_catalog(), names, SELECT_REGIONS), 0);
}

static bool is_counter(const struct channel *channel)
{
    return channel->flags & CHANNEL_MULTIPLEXED;
}

static void open_for(const struct target *target, const char *names)
{
    choose(names);
    assert_true(readers_plan(&readers, &selected, is_counter, &selected.pool));
    readers_open(&readers, target, &selected.pool);
}

static void run_and_read(int cpu, int milliseconds)
{
    kernel_run(cpu, milliseconds);
    readers_read_group(&readers, readers.groups, readings);
}

static const struct event *leader_of(uint64_t config)
{
    EACH_EVENT(event)
    if (event->attr.config == config)
        return event->leader;
    fail_msg("no event %#llx is open", (unsigned long long)config);
    return NULL;
}

static void assert_counted(size_t index, uint64_t config, int milliseconds, bool scaled)
{
    const struct reading *reading = &readings[index];
    assert_int_equal(reading->error, 0);
    assert_int_equal(reading->running < reading->enabled, scaled);
    assert_int_equal(llround((double)reading->count * (double)reading->enabled / (double)reading->running),
                     (config + 1) * 100 * (uint64_t)milliseconds);
}

static void assert_formulas_are_groups(void)
{
    assert_ptr_equal(leader_of(1), leader_of(5));
    assert_ptr_equal(leader_of(1), leader_of(6));
    assert_ptr_equal(leader_of(2), leader_of(7));
    assert_ptr_equal(leader_of(2), leader_of(8));
    assert_ptr_not_equal(leader_of(1), leader_of(2));
}

static void choose_two_formulas(void)
{
    make_intel(0);
    define("inner", "{r5} + {r6}");
    define("a", "{r1} / {inner}");
    define("b", "{r2} / ({r7} + {r8})");
    choose("r1,r2,r3,r4,a,b");
}

static void a_formulas_events_share_a_group(void **state)
{
    (void)state;
    choose_two_formulas();
    open_for(&(struct target){.kind = TARGET_COMMAND, .id = getpid()}, "a");
    assert_formulas_are_groups();
}

static void so_they_do_in_another_process(void **state)
{
    (void)state;
    struct readers plan;
    choose_two_formulas();
    assert_true(readers_plan(&plan, &selected, is_counter, &selected.pool));
    catalog_free(pmu_tree_catalog());
    assert_true(readers_adopt(&readers, &plan, plan.groups, pmu_tree_catalog(), &selected.pool));
    readers_open(&readers, &caller, &selected.pool);
    assert_formulas_are_groups();
    run_and_read(0, 10);
    for (size_t i = 0; i < 8; i++)
        assert_counted(i, i + 1, 10, true);
}

static void a_formula_that_is_too_large_takes_turns_and_spares_the_next(void **state)
{
    (void)state;
    make_intel(0);
    define("large", "{r1} + {r2} + {r3} + {r4} + {r5} + {r6}");
    define("small", "{r1} / {r6}");
    open_for(&caller, "large,small");
    assert_ptr_equal(leader_of(1), leader_of(6));
    run_and_read(0, 10);
    for (size_t i = 0; i < 6; i++)
        assert_counted(i, i + 1, 10, true);
}

static void slots_is_added_as_the_leader(void **state)
{
    (void)state;
    make_intel(8);
    open_for(&caller, "r1,topdown-retiring,r8100,cpu/event=0,umask=0x87/");
    assert_ptr_equal(leader_of(0x8700), leader_of(SLOTS));
    assert_int_equal(open_events(), 5);
    run_and_read(0, 10);
    const uint64_t configs[] = {1, 0x8000, 0x8100, 0x8700};
    for (size_t i = 0; i < COUNT_OF(configs); i++)
        assert_counted(i, configs[i], 10, false);
    assert_true(readers.channels[1]->flags & CHANNEL_DRIFTS);
    assert_false(readers.channels[0]->flags & CHANNEL_DRIFTS);
}

static void slots_is_moved_to_the_front_and_keeps_its_shares(void **state)
{
    (void)state;
    make_intel(4);
    open_for(&caller, "r8000,r1,r2,r3,r4,r5,slots,r8300");
    assert_int_equal(open_events(), 8);
    assert_int_equal(leader_of(0x8000)->attr.config, SLOTS);
    assert_ptr_equal(leader_of(0x8000), leader_of(0x8300));
    run_and_read(0, 10);
    assert_counted(0, 0x8000, 10, true);
    assert_counted(6, SLOTS, 10, true);
}

/* The pages say that rdpmc may be used. It would trap, since no CPU has that counter. */
static void topdown_is_never_read_in_user_space(void **state)
{
    (void)state;
    make_intel(4);
    open_for(&caller, "r1,r8000");
    struct perf_event_mmap_page page = {.lock = 2, .index = 0x40000080, .cap_user_rdpmc = 1, .pmc_width = 48};
    EACH_EVENT(event)
    assert_int_equal(pwrite(event->fd, &page, sizeof(page), 0), sizeof(page));
    kernel.reads = 0;
    run_and_read(0, 1);
    run_and_read(0, 1);
    assert_int_equal(kernel.reads, 2);
    assert_counted(1, 0x8000, 2, false);
}

static void a_repeated_share_or_another_mode_gets_its_own_leader(void **state)
{
    (void)state;
    make_intel(4);
    open_for(&caller, "topdown-retiring,r8000,r8100:u");
    assert_int_equal(open_events(), 6);
    assert_true(leader_of(0x8100)->attr.exclude_kernel);
    run_and_read(0, 9);
    assert_counted(0, 0x8000, 9, true);
    assert_counted(1, 0x8000, 9, true);
    assert_counted(2, 0x8100, 9, true);
}

static void the_leader_follows_a_command_too(void **state)
{
    (void)state;
    make_intel(4);
    open_for(&(struct target){.kind = TARGET_COMMAND, .id = getpid()}, "r8000");
    const struct perf_event_attr *leader = &leader_of(0x8000)->attr;
    assert_true(leader->config == SLOTS && leader->inherit && leader->enable_on_exec);
}

static void a_hybrid_leads_on_its_big_cores_only(void **state)
{
    (void)state;
    make_hybrid();
    open_for(&caller, "cpu_core/topdown-retiring/,r1");
    kernel_run(2, 4);
    run_and_read(0, 6);
    assert_counted(0, 0x8000, 6, false);
    assert_int_equal(readings[1].count, 6 * 200 + 4 * 100);
}

static void what_the_cpu_lacks_is_no_zero(void **state)
{
    (void)state;
    make_intel(0);
    open_for(&caller, "r400,r8000");
    for (size_t i = 0; i < 2; i++)
        assert_string_equal(readers.channels[i]->reason, "this CPU does not count this event");
    kernel.shares = 4;
    open_for(&caller, "r8400");
    assert_false(channel_is_available(channel_set_find(&selected, "r8400")));
}

static void other_makers_numbers_are_ordinary(void **state)
{
    (void)state;
    make_intel(0);
    pmu_tree_write("/proc/cpuinfo", "vendor_id : AuthenticAMD");
    open_for(&caller, "r8000");
    assert_int_equal(open_events(), 1);
}

static struct perf_sets plan_sets(void)
{
    struct perf_sets sets;
    assert_int_equal(perf_sets_plan(&sets, &selected, &caller, &selected.pool), 0);
    return sets;
}

static size_t set_of(const struct perf_sets *sets, const char *name)
{
    return sets->of[channel_index(channel_set_find(&selected, name))];
}

static void passes_keep_formulas_whole(void **state)
{
    (void)state;
    choose_two_formulas();
    struct perf_sets sets = plan_sets();
    assert_int_equal(sets.count, 2);
    assert_int_equal(set_of(&sets, "r1"), set_of(&sets, "r6"));
    assert_int_equal(set_of(&sets, "r2"), set_of(&sets, "r8"));
    assert_int_equal(set_of(&sets, "wall-time"), PERF_NO_SET);
}

static void a_pass_fits_every_kind_of_core(void **state)
{
    (void)state;
    make_hybrid();
    choose("r1,r2,r3,r4");
    assert_int_equal(plan_sets().count, 2);
}

static void slots_leaves_no_room_for_regions(void **state)
{
    (void)state;
    make_intel(4);
    choose("r1,r2");
    assert_true(plan_sets().room_for_regions);
    choose("r8000");
    assert_int_equal(plan_sets().count, 1);
    assert_false(plan_sets().room_for_regions);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_formulas_events_share_a_group),
        TEST(so_they_do_in_another_process),
        TEST(a_formula_that_is_too_large_takes_turns_and_spares_the_next),
        TEST(slots_is_added_as_the_leader),
        TEST(slots_is_moved_to_the_front_and_keeps_its_shares),
        TEST(topdown_is_never_read_in_user_space),
        TEST(a_repeated_share_or_another_mode_gets_its_own_leader),
        TEST(the_leader_follows_a_command_too),
        TEST(a_hybrid_leads_on_its_big_cores_only),
        TEST(what_the_cpu_lacks_is_no_zero),
        TEST(other_makers_numbers_are_ordinary),
        TEST(passes_keep_formulas_whole),
        TEST(a_pass_fits_every_kind_of_core),
        TEST(slots_leaves_no_room_for_regions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
