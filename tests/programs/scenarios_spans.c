/* Spans, their details, and the options of captures. */
#include <stdio.h>
#include <string.h>

#include "scenarios.h"

static void convolve(int64_t batch, const char *device, const char *hash)
{
    begin(OPL_OP, "conv");
    opl_add_tensor("float32", (int64_t[]){batch, 64, 56, 56}, 4);
    opl_add_tensor("int8", NULL, 0);
    opl_set_attribute("device", device);
    opl_set_attribute("hash", hash);
    opl_set_attribute("layout", "NCHW");
    opl_set_count("flops", 100 * batch);
    let_time_pass();
    opl_end();
}

static void nvtx_labels(void)
{
    opl_capture *capture = start("a");
    const char *labels[] = {"aten::mm, seq = 3, op_id = 7, sizes = [[2, 3], [3, 4]]", "aten::fill_, op_id = 8",
                            "loader::wait"};
    for (size_t at = 0; at < sizeof labels / sizeof *labels; at++) {
        opl_begin_text(OPL_RANGE, labels[at]);
        let_time_pass();
        opl_end();
    }
    stop(capture);
}

static void details(void)
{
    opl_set_configuration("Executor", "toy");
    opl_capture *capture = start("a");
    convolve(1, "cpu0", "aa");
    convolve(1, "cpu0", "aa");
    convolve(2, "cpu0", "bb");
    convolve(2, "npu0", "bb");
    stop(capture);
}

static void modules(void)
{
    opl_capture *capture = start("a");
    for (int step = 0; step < 2; step++) {
        begin(OPL_STEP, "step");
        begin(OPL_MODULE, "net");
        op("embed");
        begin(OPL_MODULE, "in/out");
        begin(OPL_OP, "linear");
        op("matmul");
        opl_end();
        opl_end();
        opl_end();
        opl_end();
    }
    op("save");
    stop(capture);
}

static void runtime_ops(void)
{
    opl_capture *capture = start("a");
    const opl_runtime_op ops[] = {OPL_ALLOCATE, OPL_ALLOCATE, OPL_LOAD_CONSTANT, OPL_RESHAPE, OPL_DEVICE_COPY};
    const uint64_t bytes[] = {100, 28, 64, 0, 5000000000};
    for (size_t at = 0; at < sizeof ops / sizeof *ops; at++) {
        opl_begin_runtime(ops[at], bytes[at]);
        opl_note_memory(-1, bytes, (int64_t)bytes[at]);
        opl_end();
    }
    stop(capture);
}

static void links(void)
{
    opl_capture *capture = start("a");
    const char *const layers[] = {"first", "second"};
    uint64_t link[2];
    for (int at = 0; at < 2; at++) {
        begin(OPL_MODULE, layers[at]);
        begin(OPL_OP, "dense");
        link[at] = opl_link_forward();
        let_time_pass();
        opl_end();
        opl_end();
    }
    for (int at = 2; at--;) {
        begin(OPL_OP, "dense_grad");
        opl_link_backward(link[at]);
        op(at ? "inner_second" : "inner_first");
        opl_end();
    }
    stop(capture);
}

static int64_t loose_start_ns;

static void end_loose_range(const char *text)
{
    opl_range_since(text, loose_start_ns);
}

static void texts(void)
{
    opl_capture *capture = start("a");
    char text[16];
    for (int at = 0; at < 3; at++) {
        snprintf(text, sizeof text, "op %d", at);
        opl_begin_text(OPL_OP, text);
        memset(text, 'x', sizeof text - 1);
        opl_end();
    }
    static char long_text[100000];
    memset(long_text, 'y', sizeof long_text - 1);
    opl_begin_text(OPL_OP, long_text);
    opl_end();
    opl_begin_text(OPL_OP, "\"caf\xc3\xa9\"\n");
    opl_end();

    actor *other = actor_start();
    loose_start_ns = opl_now_ns();
    let_time_pass();
    int64_t least_ns = opl_now_ns() - loose_start_ns;
    act(other, end_loose_range, "queued");
    printf("%lld %lld\n", (long long)least_ns, (long long)(opl_now_ns() - loose_start_ns));
    actor_finish(other);
    stop(capture);
}

static void begun_before(void)
{
    begin(OPL_OP, "early");
    begin(OPL_OP, "early");
    opl_capture *first = start("a");
    op("inside_early");
    opl_end();
    begin(OPL_OP, "in_a");
    opl_capture *second = start("b");
    op("in_both");
    opl_end();
    opl_end();
    op("last");
    stop(second);
    stop(first);
}

static void open_at_stop(void)
{
    opl_capture *capture = start("a");
    begin(OPL_OP, "long");
    op("short");
    stop(capture);
    capture = start("b");
    opl_end();
    op("after");
    stop(capture);
}

static void *stop_elsewhere(void *capture)
{
    stop(capture);
    return NULL;
}

static void any_order(void)
{
    op("before");
    opl_capture *a = start("a");
    op("a");
    opl_capture *b = start("b");
    op("ab");
    opl_capture *c = start("c");
    op("abc");
    stop(a);
    op("bc");
    join(spawn(stop_elsewhere, c));
    op("b");
    stop(b);
    op("after");
}

static void detailed_op(const char *name, int is_wanted)
{
    begin(OPL_OP, name);
    REQUIRE(!opl_wants_details() == !is_wanted);
    opl_add_tensor("float32", (int64_t[]){3}, 1);
    opl_end();
}

static void own_options(void)
{
    detailed_op("off", 0);
    opl_capture *plain = START("plain", .omit = OPL_OMIT_DETAILS);
    detailed_op("before", 0);
    opl_capture *full = start("full");
    detailed_op("during", 1);
    stop(full);
    detailed_op("after", 0);
    stop(plain);
}

/* A program built against an older header gives a shorter struct. */
static void short_options(void)
{
    opl_capture_options options;
    memset(&options, 0xFF, sizeof options);
    options.size = offsetof(opl_capture_options, stop_wait_ms);
    options.omit = 0;
    opl_capture *capture = start_with("a", &options);
    op("add");
    stop(capture);
}

static void count_run(void *runs)
{
    ++*(int *)runs;
    op("add");
}

static void profile(void)
{
    int usual = 0, chosen = 0, cold = 0;
    REQUIRE(opl_profile("usual.opl", count_run, &usual, NULL) == 0);
    opl_profile_options options = {.size = sizeof options, .warm_up_runs = 1, .runs = 4};
    REQUIRE(opl_profile("chosen.opl", count_run, &chosen, &options) == 0);
    options.warm_up_runs = -1;
    REQUIRE(opl_profile("cold.opl", count_run, &cold, &options) == 0);
    printf("%d %d %d\n", usual, chosen, cold);
}

static void deep(void)
{
    opl_capture *capture = start("a");
    for (int depth = 0; depth < 5000; depth++)
        begin(OPL_OP, "deep");
    for (int depth = 0; depth < 5000; depth++)
        opl_end();
    stop(capture);
}

/* Each counter is set twice, with an inner span between that sets it too. */
static void many_counts(void)
{
    opl_capture *capture = start("a");
    begin(OPL_OP, "outer");
    for (int number = 0; number < 2000; number++) {
        char name[16];
        snprintf(name, sizeof name, "c%d", number);
        opl_set_count(name, -1);
        begin(OPL_OP, "inner");
        opl_set_count(name, 7);
        opl_end();
        opl_set_count(name, number);
    }
    opl_end();
    stop(capture);
}

static void empty(void)
{
    stop(start("a"));
}

const scenario span_scenarios[] = {
    {"details", details},
    {"nvtx_labels", nvtx_labels},
    {"modules", modules},
    {"runtime_ops", runtime_ops},
    {"links", links},
    {"texts", texts},
    {"begun_before", begun_before},
    {"open_at_stop", open_at_stop},
    {"any_order", any_order},
    {"own_options", own_options},
    {"short_options", short_options},
    {"profile", profile},
    {"deep", deep},
    {"many_counts", many_counts},
    {"empty", empty},
    {NULL, NULL},
};
