#include <opledger/opledger.h>

#include "support.h"

static opl_run *open_example(const opl_open_options *options)
{
    opl_run *run;
    assert_int_equal(opl_open(&run, (const char *[]){EXAMPLE_TRACE}, 1, options, NULL), OPL_OK);
    return run;
}

static opl_table *ask(opl_run *run, const char *view, const opl_query *query)
{
    opl_table *table;
    assert_int_equal(opl_ask(&table, run, view, query, NULL), OPL_OK);
    return table;
}

static size_t column_named(const opl_table *table, const char *name)
{
    size_t at = 0;
    while (at < opl_table_columns(table) && strcmp(opl_table_column_name(table, at), name) != 0)
        at++;
    assert_true(at < opl_table_columns(table));
    return at;
}

static void layers_add_up_to_the_summary(void **state)
{
    (void)state;
    opl_run *run = open_example(NULL);
    opl_table *layers = ask(run, "layers", NULL), *summary = ask(run, "summary", NULL);
    opl_run_free(run); /* tables outlive their run */
    int64_t host_ns = 0;
    bool has_head = false;
    for (size_t row = 0; row < opl_table_rows(layers); row++) {
        host_ns += opl_table_integer(layers, row, column_named(layers, "host_ns"));
        has_head |= !strcmp(opl_table_text(layers, row, column_named(layers, "module")), "Transformer_0/Linear_16");
    }
    assert_true(has_head && host_ns > 0);
    assert_int_equal(host_ns, opl_table_integer(summary, 0, column_named(summary, "host_ns")));
    assert_int_equal(opl_table_type(summary, 0, column_named(summary, "host_ns")), OPL_INTEGER);
    assert_int_equal(opl_table_type(summary, 0, column_named(summary, "device")), OPL_NULL);

    assert_null(opl_table_text(layers, opl_table_rows(layers), 0));
    assert_null(opl_table_column_name(layers, opl_table_columns(layers)));
    assert_int_equal(opl_table_type(layers, 0, opl_table_columns(layers)), OPL_NULL);
    assert_int_equal(opl_table_integer(layers, SIZE_MAX, SIZE_MAX), 0);
    opl_table_free(layers);
    opl_table_free(summary);
}

static void errors_name_their_cause_and_leave_the_run_usable(void **state)
{
    (void)state;
    opl_run *run;
    opl_table *table;
    opl_error error;
    assert_int_equal(opl_open(&run, NULL, 0, NULL, NULL), OPL_ERROR_USAGE);
    assert_int_equal(opl_open(&run, (const char *[]){EXAMPLE_TRACE ".missing"}, 1, NULL, &error), OPL_ERROR_INPUT);
    assert_null(run);
    assert_non_null(strstr(error.message, ".missing"));

    run = open_example(NULL);
    assert_int_equal(opl_ask(&table, run, "nonsense", NULL, &error), OPL_ERROR_USAGE);
    assert_null(table);
    assert_non_null(strstr(error.message, "nonsense"));
    assert_int_equal(opl_ask(&table, run, "layers", &(opl_query){.size = 0}, NULL), OPL_ERROR_USAGE);
    table = ask(run, "steps", NULL);
    assert_int_equal(opl_table_rows(table), 5);
    opl_table_free(table);
    opl_run_free(run);
}

static int cancel(void *calls, uint64_t done_bytes, uint64_t total_bytes)
{
    (void)done_bytes, (void)total_bytes;
    return ++*(int *)calls;
}

static void fields_beyond_a_struct_size_are_ignored(void **state)
{
    (void)state;
    int calls = 0;
    opl_run *run = open_example(
        &(opl_open_options){.size = offsetof(opl_open_options, progress), .progress = cancel, .payload = &calls});
    opl_table *table = ask(run, "steps", &(opl_query){.size = offsetof(opl_query, limit), .steps = "3-4", .limit = 1});
    assert_int_equal(opl_table_rows(table), 2);
    assert_int_equal(calls, 0);
    opl_table_free(table);
    opl_run_free(run);
}

static void progress_can_cancel(void **state)
{
    (void)state;
    for (unsigned threads = 1; threads <= 3; threads++) {
        int calls = 0;
        opl_run *run = open_example(&(opl_open_options){
            .size = sizeof(opl_open_options), .threads = threads, .progress = cancel, .payload = &calls});
        opl_table *table;
        assert_int_equal(opl_ask(&table, run, "layers", NULL, NULL), OPL_ERROR_CANCELLED);
        assert_null(table);
        assert_true(calls > 0);
        opl_run_free(run);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layers_add_up_to_the_summary),
        cmocka_unit_test(errors_name_their_cause_and_leave_the_run_usable),
        cmocka_unit_test(fields_beyond_a_struct_size_are_ignored),
        cmocka_unit_test(progress_can_cancel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
