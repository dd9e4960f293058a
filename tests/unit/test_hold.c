/* Holds within one process, on a sysroot with one setting. */
#include "control/hold.h"
#include "os/files.h"
#include "os/sysfs.h"

#include <ergmeter.h>
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define SETTING "/proc/sys/vm/swappiness"

static char root[] = "/tmp/ergmeter-hold-XXXXXX";
static struct knob_driver counted;
static int reads;

static int count_read(const char *address, char value[KNOB_VALUE_MAX])
{
    reads++;
    return knob_driver_named("memory")->read(address, value);
}

static int apply(struct hold *hold, const char *value)
{
    struct change change = {.label = "swappiness", .driver = &counted, .address = SETTING, .value = value};
    return hold_apply(hold, &(struct change_list){.items = &change, .count = 1});
}

static uint64_t setting(void)
{
    uint64_t number = 0;
    assert_int_equal(sys_read_u64(&number, SETTING), 0);
    return number;
}

static void second_hold_is_told_who(void **state)
{
    (void)state;
    struct hold *first;
    struct hold *second;
    assert_int_equal(hold_open(&first, HOLD_WHILE_ALIVE), 0);
    assert_int_equal(apply(first, "10"), 0);
    assert_int_equal(hold_revert(first, NULL), 0);
    assert_int_equal(setting(), 60);

    assert_int_equal(hold_open(&second, HOLD_WHILE_ALIVE), 0);
    assert_int_equal(apply(second, "20"), -EBUSY);
    char who[64];
    snprintf(who, sizeof(who), "swappiness is held by process %d ", getpid());
    assert_non_null(strstr(erg_error(), who));

    assert_int_equal(hold_close(first), 0);
    assert_int_equal(apply(second, "20"), 0);
    assert_int_equal(setting(), 20);
    assert_int_equal(hold_close(second), 0);
    assert_int_equal(setting(), 60);
}

static void hurried_hold_reads_back_only_new_values(void **state)
{
    (void)state;
    struct hold *hold;
    assert_int_equal(hold_open(&hold, HOLD_WHILE_ALIVE), 0);
    hold_hurry(hold);
    assert_int_equal(apply(hold, "10"), 0);
    reads = 0;
    assert_int_equal(hold_revert(hold, NULL), 0);
    assert_int_equal(setting(), 60);
    assert_int_equal(apply(hold, "10"), 0);
    assert_int_equal(setting(), 10);
    assert_int_equal(reads, 0);
    assert_int_equal(apply(hold, "20"), 0);
    assert_true(reads > 0);
    assert_int_equal(hold_close(hold), 0);
    assert_int_equal(setting(), 60);
}

static int make_root(void **state)
{
    (void)state;
    counted = *knob_driver_named("memory");
    counted.read = count_read;
    char path[PATH_MAX];
    if (!mkdtemp(root) || setenv("ERGMETER_SYSROOT", root, 1) < 0)
        return -1;
    snprintf(path, sizeof(path), "%s/proc/sys/vm", root);
    int result = make_folder(path);
    snprintf(path, sizeof(path), "%s" SETTING, root);
    return result < 0 ? result : replace_file(path, &(struct text){.data = (char[]){"60\n"}, .length = 3});
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static int remove_root(void **state)
{
    (void)state;
    return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(second_hold_is_told_who),
                                       cmocka_unit_test(hurried_hold_reads_back_only_new_values)};
    return cmocka_run_group_tests(tests, make_root, remove_root);
}
