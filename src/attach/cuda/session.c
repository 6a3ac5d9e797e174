/* Turns CUPTI on and off. The driver loads the module when CUDA starts, and calls InitializeInjection().
 *
 * The calls of enable_all(), in their order, are those that were seen to work on a GPU. Change them only with one at
 * hand. A failure costs the kernels and one line, and never the program. */
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "attach/cuda/activity.h"
#include "record/tracer.h"

enum {
    /* CUPTI keeps a buffer while any work in it is unfinished, so it is asked several times in the second that a
     * killed program may lose. */
    FLUSH_EVERY_NS = 200000000,
    /* As long as the recorder waits for any device's work when a capture stops. */
    LONGEST_DRAIN_NS = 1000000000,
    DRAIN_POLL_NS = 10000000,
    REASON_BYTES = PATH_MAX + 512,
};

static const activity_kind work_kinds[] = {ACTIVITY_KERNEL, ACTIVITY_COPY, ACTIVITY_FILL, ACTIVITY_SYNC,
                                           ACTIVITY_EVENT};
enum { WORK_KIND_COUNT = sizeof work_kinds / sizeof *work_kinds };

/* It is held across our calls to CUPTI, so CUPTI's callbacks never take it. */
static pthread_mutex_t control = PTHREAD_MUTEX_INITIALIZER;
static bool is_wanted, is_usable, is_enabled, needs_flushing, has_flusher;
static void *subscriber;

static atomic_bool has_started, is_inherited;
static const char *_Atomic fault; /* An interned text, so it can be read at any time. */

const char *cuda_fault(void)
{
    return fault;
}

bool cupti_is_inherited(void)
{
    return is_inherited;
}

void forget_cuda(void)
{
    control = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    is_inherited = has_started;
    is_wanted = is_usable = is_enabled = needs_flushing = false;
    fault = NULL;
}

/* The ranks of a job fail alike, so only the first says so. Each one's recording has the note. */
static void report_fault(const char *why)
{
    char sentence[REASON_BYTES + 64];
    snprintf(sentence, sizeof sentence, "CUDA kernels are not recorded: %s", why);
    if (leave_marker("cuda-failed"))
        dprintf(STDERR_FILENO, "opledger: %s\n", sentence);
    fault = interned_text(opl_intern(sentence));
    tracer_write(CHUNK_NOTE, 0, sentence, strlen(sentence));
}

/* ---- Callbacks ---- */

static uint64_t now(void)
{
    return (uint64_t)opl_now_ns();
}

/* It runs on the thread that captures or instantiates a graph, inside the ranges that are open there. */
static void graph_changed(void *payload, uint32_t domain, uint32_t id, const void *data)
{
    (void)payload;
    if (is_inherited || domain != DOMAIN_RESOURCE || (id != CALLBACK_NODE_CREATED && id != CALLBACK_NODE_CLONED))
        return;
    const struct cupti_graph_change *change = ((const cupti_resource *)data)->change;
    uint64_t node = 0, original = 0;
    if (!change || cupti.GetGraphNodeId(change->node, &node))
        return;
    /* A copy of an unknown node is made its own original, so that it does not pass for one that was captured here. */
    if (id == CALLBACK_NODE_CLONED && (cupti.GetGraphNodeId(change->original, &original) || !original))
        original = node;
    need_capture();
    tracer_note_node(node, original);
}

/* ---- On and off, under `control` ---- */

static bool succeeded(int result, const char *function)
{
    if (!result)
        return true;
    const char *text = NULL;
    char why[REASON_BYTES];
    cupti.GetResultString(result, &text);
    if (result == RESULT_MULTIPLE_SUBSCRIBERS)
        snprintf(why, sizeof why,
                 "CUPTI allows one subscriber, and another profiler or debugger has it; run without that");
    else
        snprintf(why, sizeof why,
                 "%s gave %s (%d); check that there is an NVIDIA driver as new as this CUPTI, whose version is %u, or "
                 "name another in OPLEDGER_CUPTI",
                 function, text ? text : "an error", result, cupti.version);
    report_fault(why);
    return false;
}

#define CALL(name, ...) succeeded(cupti.name(__VA_ARGS__), "cupti" #name)

static bool subscribe(void)
{
    void *made = NULL;
    bool has_it = CALL(Subscribe, &made, graph_changed, NULL);
    subscriber = has_it ? made : NULL;
    return has_it;
}

/* Before 12.5 a domain's calls come all or not at all, and those that do not matter are left out when they arrive. */
static int switch_domain(uint32_t domain, bool on)
{
    int (*switch_call)(uint32_t, uint8_t) =
        domain == DOMAIN_RUNTIME ? cupti.ActivityEnableRuntimeApi : cupti.ActivityEnableDriverApi;
    activity_kind kind = domain == DOMAIN_RUNTIME ? ACTIVITY_RUNTIME_CALL : ACTIVITY_DRIVER_CALL;
    if (!switch_call)
        return on ? cupti.ActivityEnable(kind) : cupti.ActivityDisable(kind);
    /* One call that CUPTI refuses, such as one that is out of use, should not cost all the others. */
    int result = 0;
    bool has_any = false;
    for (uint32_t id = 0; id < MOST_CALL_IDS; id++)
        if (is_chosen_call(domain, id))
            has_any |= !(result = switch_call(id, on));
    return has_any ? 0 : result;
}

static bool enable_all(void)
{
    bool is_on = CALL(ActivityRegisterTimestampCallback, now) && CALL(SetThreadIdType, THREAD_ID_OF_SYSTEM) &&
                 CALL(ActivitySetAttribute, ATTRIBUTE_ZEROED_BUFFERS, &(size_t){1}, &(uint8_t){1}) &&
                 CALL(ActivityRegisterCallbacks, lend_buffer, take_buffer) && subscribe() &&
                 CALL(EnableCallback, 1, subscriber, DOMAIN_RESOURCE, CALLBACK_NODE_CREATED) &&
                 CALL(EnableCallback, 1, subscriber, DOMAIN_RESOURCE, CALLBACK_NODE_CLONED) &&
                 CALL(ActivityEnableAndDump, ACTIVITY_DEVICE);
    for (size_t at = 0; is_on && at < WORK_KIND_COUNT; at++)
        is_on = CALL(ActivityEnable, work_kinds[at]);
    return is_on && succeeded(switch_domain(DOMAIN_RUNTIME, true), "cuptiActivityEnableRuntimeApi") &&
           succeeded(switch_domain(DOMAIN_DRIVER, true), "cuptiActivityEnableDriverApi");
}

static void disable_all(void)
{
    switch_domain(DOMAIN_RUNTIME, false);
    switch_domain(DOMAIN_DRIVER, false);
    for (size_t at = 0; at < WORK_KIND_COUNT; at++)
        cupti.ActivityDisable(work_kinds[at]);
    cupti.ActivityDisable(ACTIVITY_DEVICE);
    cupti.EnableCallback(0, subscriber, DOMAIN_RESOURCE, CALLBACK_NODE_CREATED);
    cupti.EnableCallback(0, subscriber, DOMAIN_RESOURCE, CALLBACK_NODE_CLONED);
    is_enabled = false;
}

static void flush(uint32_t flags)
{
    cupti.ActivityFlushAll(flags);
    count_refused_records();
}

/* Takes what is left, and leaves CUPTI to any other profiler. */
static void let_go(void)
{
    flush(FLUSH_FORCED);
    cupti.Unsubscribe(subscriber);
    needs_flushing = false;
}

/* A forced flush would hand over running kernels without their times, and never again with them. */
static void *keep_flushing(void *unused)
{
    for (bool goes_on = true; goes_on;) {
        sleep_until(opl_now_ns() + FLUSH_EVERY_NS);
        pthread_mutex_lock(&control);
        if ((goes_on = has_flusher = needs_flushing))
            flush(0);
        pthread_mutex_unlock(&control);
    }
    return unused;
}

static void enable(void)
{
    fault = NULL;
    subscriber = NULL;
    if (!enable_all()) {
        /* Without the subscription, whatever is enabled is another profiler's. */
        if (subscriber) {
            disable_all();
            let_go();
        }
        return;
    }
    is_enabled = needs_flushing = true;
    has_flusher = has_flusher || !start_thread(keep_flushing);
    if (leave_marker("cuda-traced"))
        dprintf(STDERR_FILENO, "opledger: recording CUDA; CUPTI allows one subscriber, so the program's own "
                               "torch.profiler will see no kernels meanwhile; --no-cuda leaves CUPTI to it\n");
}

/* ---- The window ---- */

/* By now the program's own profiler may be running, and enable_all() would take its clock and its buffers before it
 * found that out. Subscribing is the only way to ask. */
static bool is_free(void)
{
    return subscribe() && CALL(Unsubscribe, subscriber);
}

void start_cuda(void)
{
    pthread_mutex_lock(&control);
    is_wanted = true;
    if (is_usable && is_free())
        enable();
    pthread_mutex_unlock(&control);
}

void stop_cuda(void)
{
    pthread_mutex_lock(&control);
    is_wanted = false;
    if (is_enabled) {
        flush(0);
        disable_all();
    }
    pthread_mutex_unlock(&control);
}

void drain_cuda(void)
{
    pthread_mutex_lock(&control);
    int64_t deadline_ns = opl_now_ns() + LONGEST_DRAIN_NS;
    while (needs_flushing && buffers_are_lent() && opl_now_ns() < deadline_ns) {
        sleep_until(opl_now_ns() + DRAIN_POLL_NS);
        flush(0);
    }
    if (needs_flushing)
        let_go();
    pthread_mutex_unlock(&control);
}

/* ---- The process ---- */

/* The driver's own handlers run next, and after those no thread of ours may call CUPTI. */
static void flush_at_exit(void)
{
    pthread_mutex_lock(&control);
    if (needs_flushing)
        flush(FLUSH_FORCED);
    is_usable = is_enabled = needs_flushing = false;
    pthread_mutex_unlock(&control);
}

static void load(void)
{
    char text[REASON_BYTES];
    if (!(is_usable = load_cupti(text, sizeof text))) {
        report_fault(text);
        return;
    }
    snprintf(text, sizeof text, "%u", cupti.version);
    opl_set_configuration("CUPTI", text);
    choose_calls();
    if (is_wanted)
        enable();
    atexit(flush_at_exit);
}

ENTRY_POINT int InitializeInjection(void)
{
    int saved_errno = errno;
    if (attach_to("cuda") && !atomic_exchange(&has_started, true)) {
        pthread_mutex_lock(&control);
        load();
        pthread_mutex_unlock(&control);
    }
    errno = saved_errno;
    return 1;
}
