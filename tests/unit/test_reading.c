/* What the readers state about a capture for replay, which no table shows directly. */
#include <sqlite3.h>

#include "read/read.h"
#include "support.h"

static const trace *read_path(arena *scratch, const char *path, unsigned needs)
{
    reading *job = NEW(scratch, reading);
    *job = (reading){.arena = scratch, .path = path, .needs = needs, .threads = 2};
    read_file(job);
    assert_int_equal(job->traces.count, 1);
    return job->traces.at[0];
}

/* The texts use ' for ". */
static const trace *read_kineto(arena *scratch, const char *members, const char *events, unsigned needs)
{
    char *json = arena_printf(scratch, "{'schemaVersion': 1, %s 'traceEvents': [%s]}", members, events);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    return read_path(scratch, temporary_file(scratch, slice_of(json)), needs);
}

#define EVENT(category, name, args)                                                                                    \
    "{'ph': 'X', 'cat': '" category "', 'name': '" name "', 'pid': 1, 'tid': 1, 'ts': 1, 'dur': 2, 'args': {" args "}" \
    "}"

static void kineto_states_its_options_and_the_measured_step(arena *scratch)
{
    const trace *stated = read_kineto(
        scratch, "'record_shapes': 1, 'with_stack': 0, 'profile_memory': true, 'opledger_step_ns': 25400000,", "", 0);
    assert_int_equal(stated->profiler, PROFILER_KINETO);
    assert_int_equal(stated->capture_options, CAPTURED_SHAPES | CAPTURED_MEMORY);
    assert_int_equal(stated->measured_step_ns, 25400000);
    assert_int_equal(read_kineto(scratch, "'opledger_step_ns': -5,", "", 0)->measured_step_ns, 0);
}

static void events_show_the_options_even_when_their_data_is_not_kept(arena *scratch)
{
    static const struct {
        const char *event;
        unsigned options;
    } cases[] = {
        {EVENT("cpu_op", "aten::mm", ""), 0},
        {EVENT("cpu_op", "aten::mm", "'Input Dims': [[2]]"), CAPTURED_SHAPES},
        {EVENT("python_function", "train.py(3): main", ""), CAPTURED_STACKS},
        {"{'ph': 'i', 'name': '[memory]', 'pid': 1, 'tid': 1, 'ts': 1, 'args': {'Bytes': 8}}", CAPTURED_MEMORY},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(read_kineto(scratch, "", cases[i].event, 0)->capture_options, cases[i].options);
}

static void assert_wait(const trace *whole, size_t at, wait_kind kind, int64_t call, int64_t stream, int64_t event_call,
                        int64_t event_stream)
{
    assert_true(at < whole->waits.count);
    const stated_wait *wait = &whole->waits.at[at];
    assert_int_equal(wait->kind, kind);
    assert_int_equal(trace_link_number(whole, wait->call), call);
    assert_int_equal(wait->stream, stream);
    assert_int_equal(wait->event_call ? trace_link_number(whole, wait->event_call) : UNKNOWN, event_call);
    assert_int_equal(wait->event_stream, event_stream);
}

static void kineto_states_waits(arena *scratch)
{
    const char *events = arena_printf(
        scratch, "%s, %s, %s, %s",
        EVENT("cuda_sync", "Stream Wait Event",
              "'stream': 20, 'correlation': 9, 'wait_on_stream': 7, 'wait_on_cuda_event_record_corr_id': 8"),
        EVENT("cuda_sync", "Event Sync",
              "'stream': -1, 'correlation': 10, 'wait_on_stream': -1, 'wait_on_cuda_event_record_corr_id': -1"),
        EVENT("cuda_sync", "Stream Sync", "'stream': 7, 'correlation': 5000000000"),
        EVENT("cuda_sync", "Context Sync", "'stream': 4294967295, 'correlation': 12"));
    const trace *whole = read_kineto(scratch, "", events, NEED_GRAPH);
    assert_wait(whole, 0, WAIT_STREAM_FOR_EVENT, 9, 20, 8, 7);
    assert_wait(whole, 1, WAIT_HOST_FOR_EVENT, 10, UNKNOWN, UNKNOWN, UNKNOWN);
    assert_wait(whole, 2, WAIT_HOST_FOR_STREAM, 5000000000, 7, UNKNOWN, UNKNOWN);
    assert_wait(whole, 3, WAIT_HOST_FOR_DEVICE, 12, UNKNOWN, UNKNOWN, UNKNOWN);
    assert_int_equal(read_kineto(scratch, "", events, 0)->waits.count, 0);
}

static void a_send_and_a_receive_name_their_partner(arena *scratch)
{
    const char *events =
        arena_printf(scratch, "%s, %s, %s", EVENT("kernel", "nccl", "'Collective name': 'send', 'Dst Rank': 3"),
                     EVENT("kernel", "nccl", "'Collective name': 'recv', 'Src Rank': 0"),
                     EVENT("kernel", "nccl", "'Collective name': 'allreduce'"));
    const trace *whole = read_kineto(scratch, "", events, NEED_COLLECTIVES);
    static const char *const partners[] = {"3", "0", ""};
    for (size_t at = 0; at < COUNT_OF(partners); at++)
        assert_string_equal(name_text(whole->names, whole->attributes.at[whole->events.at[at].attributes].partner),
                            partners[at]);
}

/* The event is recorded twice, and each wait is for the recording before it. */
static void nsight_states_waits(arena *scratch)
{
    const char *path = temporary_file(scratch, slice_of(""));
    sqlite3 *export;
    assert_int_equal(sqlite3_open(path, &export), SQLITE_OK);
    int status = sqlite3_exec(
        export,
        "PRAGMA synchronous = OFF; CREATE TABLE StringIds (id, value);"
        "INSERT INTO StringIds VALUES (1, 'cudaStreamWaitEvent_v3020'), (2, 'cudaEventSynchronize_v3020');"
        "CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, globalTid, correlationId, nameId);"
        "INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (10, 20, 16777217, 2, 1), (30, 40, 16777217, 4, 2);"
        "CREATE TABLE CUPTI_ACTIVITY_KIND_CUDA_EVENT (globalPid, eventId, correlationId, streamId);"
        "INSERT INTO CUPTI_ACTIVITY_KIND_CUDA_EVENT VALUES (16777216, 5, 3, 8), (16777216, 5, 1, 7);"
        "CREATE TABLE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION (globalPid, eventId, correlationId, streamId, deviceId);"
        "INSERT INTO CUPTI_ACTIVITY_KIND_SYNCHRONIZATION VALUES"
        " (16777216, 5, 2, 20, 0), (16777216, 5, 4, 4294967295, 0);",
        NULL, NULL, NULL);
    sqlite3_close(export);
    assert_int_equal(status, SQLITE_OK);
    const trace *whole = read_path(scratch, path, NEED_GRAPH);
    assert_int_equal(whole->profiler, PROFILER_NSIGHT);
    assert_wait(whole, 0, WAIT_STREAM_FOR_EVENT, 2, 20, 1, 7);
    assert_wait(whole, 1, WAIT_HOST_FOR_EVENT, 4, UNKNOWN, 3, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(kineto_states_its_options_and_the_measured_step),
        TEST(events_show_the_options_even_when_their_data_is_not_kept),
        TEST(kineto_states_waits),
        TEST(a_send_and_a_receive_name_their_partner),
        TEST(nsight_states_waits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
