/* Device work, timed by the host clock and by a timer whose answers the scenario chooses. */
#include <stdatomic.h>

#include "scenarios.h"

static int launch(int device, opl_work_kind kind, const char *name, uint64_t bytes, void *token)
{
    int is_recorded = opl_launch_begin(opl_intern("launch"));
    let_time_pass();
    opl_launch_end(&(opl_work){.size = sizeof(opl_work),
                               .device = device,
                               .kind = kind,
                               .name = name ? opl_intern(name) : 0,
                               .bytes = bytes,
                               .token = token});
    return is_recorded;
}

static void host_clock(void)
{
    int device = opl_device_add("cpu0", NULL);
    REQUIRE(device >= 0 && !launch(device, OPL_KERNEL, "off", 0, NULL));
    opl_capture *plain = START("plain", .omit = OPL_OMIT_DEVICE_TIME);
    begin(OPL_OP, "dense");
    REQUIRE(!launch(device, OPL_KERNEL, "omitted", 0, NULL));
    opl_end();
    stop(plain);

    opl_capture *capture = start("a");
    begin(OPL_MODULE, "net");
    begin(OPL_OP, "dense");
    REQUIRE(launch(device, OPL_COPY_TO_DEVICE, NULL, 4096, NULL));
    launch(device, OPL_KERNEL, "gemm", 0, NULL);
    launch(device, OPL_COPY_TO_HOST, NULL, 16, NULL);
    opl_launch_begin(opl_intern("launch"));
    opl_launch_end(NULL);
    opl_end();
    opl_end();
    stop(capture);
}

typedef struct {
    opl_device_times times;
    int polls_left, outcome;
    atomic_int releases;
} job;

static int collect(void *context, void *token, opl_device_times *times)
{
    (void)context;
    job *work = token;
    if (work->polls_left-- > 0)
        return 0;
    *times = work->times;
    return work->outcome;
}

static void release(void *context, void *token)
{
    (void)context;
    ((job *)token)->releases++;
}

static int add_device(int on_host_clock)
{
    return opl_device_add("npu0", &(opl_timer){sizeof(opl_timer), NULL, collect, release, on_host_clock});
}

/* Two kernels of 3 and 5 ms with a gap of 2 ms, each finished only at the third time of asking. */
static void time_two_kernels(int on_host_clock, int64_t clock_offset_ns)
{
    int device = add_device(on_host_clock);
    opl_capture *capture = START("a", .stop_wait_ms = 60000);
    job jobs[2] = {{.polls_left = 2, .outcome = 1}, {.polls_left = 2, .outcome = 1}};
    int64_t base_ns = opl_now_ns() + clock_offset_ns + 1000000000;
    for (int at = 0; at < 2; at++) {
        begin(OPL_OP, at ? "second" : "first");
        REQUIRE(opl_launch_begin(opl_intern("launch")));
        jobs[at].times = (opl_device_times){opl_now_ns() + clock_offset_ns, base_ns + (at ? 5000000 : 0),
                                            base_ns + (at ? 10000000 : 3000000)};
        opl_launch_end(&(opl_work){
            .size = sizeof(opl_work), .device = device, .name = opl_intern(at ? "slow" : "quick"), .token = &jobs[at]});
        opl_end();
    }
    stop(capture);
    REQUIRE(jobs[0].releases == 1 && jobs[1].releases == 1);
}

static void timer_on_host_clock(void)
{
    time_two_kernels(1, 0);
}

static void timer_on_own_clock(void)
{
    time_two_kernels(0, 7000000000000);
}

static void untimed_work(void)
{
    int device = add_device(1);
    job unrecorded = {.outcome = 1}, failed = {.outcome = -1}, endless = {.outcome = 0};
    launch(device, OPL_KERNEL, "unrecorded", 0, &unrecorded);
    opl_capture *capture = START("a", .stop_wait_ms = 1);
    begin(OPL_OP, "dense");
    launch(device, OPL_KERNEL, "failed", 0, &failed);
    launch(device, OPL_KERNEL, "endless", 0, &endless);
    opl_end();
    stop(capture);
    REQUIRE(unrecorded.releases == 1 && failed.releases == 1 && endless.releases == 1);
}

/* Every type of chunk and record. tests/samples/ keeps one run of this for each version of the format. */
static void sample(void)
{
    int device = add_device(0), host = opl_device_add("cpu0", NULL);
    opl_set_configuration("Executor", "toy");
    opl_capture *capture = START("a", .stop_wait_ms = 60000);
    opl_capture_note(capture, "a sample");
    int64_t start_ns = opl_now_ns();
    begin(OPL_STEP, "step");
    opl_begin_text(OPL_REQUEST, "GET /1");
    begin(OPL_MODULE, "net");
    begin(OPL_OP, "dense");
    opl_add_tensor("float32", (int64_t[]){2, 8}, 2);
    opl_set_attribute("hash", "d1");
    opl_set_attribute("layout", "NC");
    opl_set_count("flops", 256);
    opl_note_memory(device, (void *)4096, 64);
    uint64_t link = opl_link_forward();
    launch(host, OPL_COPY_TO_DEVICE, NULL, 64, NULL);
    opl_launch_begin(opl_intern("launch"));
    job gemm = {.times = {1000000, 1001000, 1004000}, .outcome = 1};
    opl_launch_end(&(opl_work){.size = sizeof(opl_work), .device = device, .name = opl_intern("gemm"), .token = &gemm});
    opl_end();
    opl_end();
    begin(OPL_RANGE, "training");
    begin(OPL_OP, "dense_grad");
    opl_link_backward(link);
    let_time_pass();
    for (int open = 0; open < 4; open++)
        opl_end();
    opl_range_since("whole", start_ns);
    stop(capture);
}

const scenario device_scenarios[] = {
    {"sample", sample},
    {"host_clock", host_clock},
    {"timer_on_host_clock", timer_on_host_clock},
    {"timer_on_own_clock", timer_on_own_clock},
    {"untimed_work", untimed_work},
    {NULL, NULL},
};
