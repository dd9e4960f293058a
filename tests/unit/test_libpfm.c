/* libpfm4's names, against the real library told that the CPU is a Skylake. This program uses it too. */
#include "sources/perf/event.h"
#include "sources/perf/libpfm_api.h"
#include "support/pmu_tree.h"

#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static int set_up(void **state)
{
    int result = pmu_tree_create(state);
    pmu_tree_add("cpu", PERF_TYPE_RAW, NULL, NULL);
    pmu_tree_add("software", PERF_TYPE_SOFTWARE, NULL, NULL);
    pmu_tree_write("/sys/kernel/tracing/events/sched/sched_switch/id", "7");
    return result | setenv("LIBPFM_FORCE_PMU", "skl", 1);
}

static bool is_mapped(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    bool found = false;
    for (char line[512]; fgets(line, sizeof(line), maps);)
        found |= strstr(line, "libpfm.so") != NULL;
    fclose(maps);
    return found;
}

static void *hosts_copy(void)
{
#if defined(__x86_64__)
    void *library = dlopen("libpfm.so.4", RTLD_NOW);
    if (library)
        return library;
#endif
    skip();
    return NULL;
}

static void assert_event(const char *name, uint64_t config, uint64_t config1, unsigned modes)
{
    const struct channel *channel = pmu_tree_channel(name);
    const struct perf_event *event = channel->detail;
    assert_string_equal(channel->source, "perf");
    assert_int_equal(event->codes->type, PERF_TYPE_RAW);
    assert_int_equal(event->codes->config[0], config);
    assert_int_equal(event->codes->config[1], config1);
    assert_int_equal(event->modes, modes);
}

static void assert_error(const char *name, const char *part)
{
    const struct channel *channel;
    assert_true(catalog_find(pmu_tree_catalog(), name, &channel) < 0);
    if (!strstr(erg_error(), part))
        fail_msg("%s", erg_error());
}

static void names_that_others_know_do_not_load_it(void **state)
{
    (void)state;
    const char *names[] = {"cycles:u",       "r1c2", "cpu/event=1/", "sched:sched_switch",
                           "energy.dram.7",  "ipc",  "PAPI_L2_TCM",  "topdown.retiring",
                           "uops_issued.any"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        pmu_tree_channel(names[i]);
    assert_false(is_mapped());
}

/* The numbers are those of Intel's tables for Skylake. */
static void names_masks_and_modifiers(void **state)
{
    (void)state;
    hosts_copy();
    assert_event("INST_RETIRED:ANY_P", 0xC0, 0, 0);
    assert_event("INST_RETIRED", 0xC0, 0, 0);
    assert_event("inst_retired:any_p:u", 0xC0, 0, PERF_USER);
    assert_event("skl::L2_RQSTS:MISS:k", 0x3F24, 0, PERF_KERNEL);
    assert_event("UOPS_ISSUED:ANY:c=2:i", 0x0280010E, 0, 0);
    assert_event("FRONTEND_RETIRED:L2_MISS", 0x01C6, 0x13, 0);
}

static void mistakes_are_named(void **state)
{
    (void)state;
    hosts_copy();
    assert_error("L2_RQSTS:MIS", "event 'L2_RQSTS:MIS': libpfm4 says: invalid event attribute");
    assert_error("l2_rqsts:mis", "libpfm4 says");
    assert_error("NO_SUCH:EVENT", "(libpfm4 has no such event for this CPU)");
    assert_error("INST_RETIRED:ANY_P:mg", "only user mode");
    assert_error("sched:no_such", "no such tracepoint");
}

static void *look_up(void *found)
{
    const struct channel *channel;
    *(bool *)found = catalog_find(pmu_tree_catalog(), "Br_Misp_Retired:All_Branches:c=1", &channel) == 0;
    return NULL;
}

static void any_thread_may_ask(void **state)
{
    (void)state;
    hosts_copy();
    pthread_t thread;
    bool found = false;
    assert_int_equal(pthread_create(&thread, NULL, look_up, &found), 0);
    pthread_join(thread, NULL);
    assert_true(found);
}

static void the_hosts_copy_is_its_own(void **state)
{
    (void)state;
    void *library = hosts_copy();
    int (*find)(const char *) = (int (*)(const char *))dlsym(library, "pfm_find_event");
    assert_event("L2_RQSTS:MISS", 0x3F24, 0, 0);
    assert_true(find("L2_RQSTS") < 0);
    setenv("LIBPFM_FORCE_PMU", "amd64_fam17h_zen2", 1);
    assert_int_equal(((int (*)(void))dlsym(library, "pfm_initialize"))(), LIBPFM_SUCCESS);
    assert_true(find("RETIRED_INSTRUCTIONS") >= 0);
    ((void (*)(void))dlsym(library, "pfm_terminate"))();
    assert_event("L2_RQSTS:REFERENCES", 0xFF24, 0, 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, pmu_tree_remove)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(names_that_others_know_do_not_load_it),
        TEST(names_masks_and_modifiers),
        TEST(mistakes_are_named),
        TEST(any_thread_may_ask),
        TEST(the_hosts_copy_is_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
