/* The recorder and its reader together, so that each processor's cycle counter is tested where the C tests run. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <opledger/opledger.h>
#include <opledger/record.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int64_t integer_named(const opl_table *table, const char *name)
{
    size_t column = 0;
    while (strcmp(opl_table_column_name(table, column), name) != 0)
        column++;
    return opl_table_integer(table, 0, column);
}

static void ticks_become_the_hosts_nanoseconds(void **state)
{
    (void)state;
    enum { SLEEP_US = 20000, TOLERANCE_NS = 1000000 };
    char path[] = "recording-XXXXXX";
    close(mkstemp(path));
    opl_capture *capture;
    assert_int_equal(opl_capture_start(&capture, path, NULL), 0);
    int64_t before_ns = opl_now_ns();
    opl_begin(OPL_OP, opl_intern("sleep"));
    usleep(SLEEP_US);
    opl_end();
    int64_t around_ns = opl_now_ns() - before_ns;
    assert_int_equal(opl_capture_stop(capture), 0);

    opl_run *run;
    opl_table *ops;
    assert_int_equal(opl_open(&run, (const char *[]){path}, 1, NULL, NULL), OPL_OK);
    assert_int_equal(opl_ask(&ops, run, "ops", NULL, NULL), OPL_OK);
    assert_int_equal(integer_named(ops, "calls"), 1);
    /* However slow the machine, the span lies between the sleep and the two readings of the clock. */
    assert_in_range(integer_named(ops, "host_ns"), SLEEP_US * 1000 - TOLERANCE_NS, around_ns + TOLERANCE_NS);
    opl_table_free(ops);
    opl_run_free(run);
    unlink(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(ticks_become_the_hosts_nanoseconds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
