/* Finds where Python asked for each run of a program on a TPU or on the CPU. Work is handed from thread to thread on
 * its way, and may wait there, so only the first of those calls tells the step.
 *
 * A TPU's runs name their hand-overs, which are followed back. Other runs are paired with the dispatches of the
 * function of their name, in order, since a device runs programs as it was given them. */
#include "base/sort.h"
#include "read/xplane/capture.h"
#include "semantics/xla.h"

/* These bound the work on a damaged file. The runtime hands work over three or four times, in spans a few deep. */
enum { MOST_HAND_OVERS = 16, MOST_SPANS_PASSED = 256 };

static int compare_intervals(const host_interval *x, const host_interval *y)
{
    return x->thread != y->thread ? COMPARE(x->thread, y->thread) : COMPARE(x->start_ns, y->start_ns);
}

static int compare_executes(const void *a, const void *b, const void *context)
{
    (void)context;
    return compare_intervals(a, b);
}

static int compare_consumers(const void *a, const void *b, const void *context)
{
    (void)context;
    return compare_intervals(&((const flow_end *)a)->when, &((const flow_end *)b)->when);
}

/* How many of the sorted intervals, which lie `stride` bytes apart, start no later than `wanted` does. */
static size_t count_started(const host_interval *first, size_t count, size_t stride, host_interval wanted)
{
    size_t from = 0;
    while (from < count) {
        size_t middle = from + (count - from) / 2;
        if (compare_intervals((const host_interval *)((const char *)first + middle * stride), &wanted) <= 0)
            from = middle + 1;
        else
            count = middle;
    }
    return from;
}

static uint32_t add_launch(capture *into, host_interval when)
{
    trace *whole = into->trace;
    return trace_add_span(whole, (span){.start_ns = when.start_ns,
                                        .end_ns = when.end_ns,
                                        .name = names_add(whole->names, slice_of(XLA_PROGRAM_LAUNCH)),
                                        .thread = when.thread,
                                        .kind = SPAN_CALL});
}

/* The producer of the innermost hand-over that was being served during `when`, or NULL. */
static flow_end *earlier_producer(capture *into, host_interval when)
{
    if (!into->consumers.count)
        return NULL;
    size_t end = count_started(&into->consumers.at->when, into->consumers.count, sizeof(flow_end), when);
    for (size_t at = end; at-- && end - at <= MOST_SPANS_PASSED && into->consumers.at[at].when.thread == when.thread;) {
        const flow_end *consumer = &into->consumers.at[at];
        uint32_t row = consumer->when.end_ns >= when.end_ns ? map_find(&into->producers, &consumer->key) : NONE;
        if (row != NONE && into->producers.at[row].when.start_ns < when.start_ns)
            return &into->producers.at[row];
    }
    return NULL;
}

static uint32_t launch_by_flow(capture *into, const program_run *run)
{
    uint32_t row = map_find(&into->producers, &run->flow);
    if (row == NONE)
        return NONE;
    flow_end *origin = &into->producers.at[row], *earlier;
    for (int hops = 0; hops < MOST_HAND_OVERS && !into->runs_python.at[origin->when.thread] &&
                       (earlier = earlier_producer(into, origin->when));
         hops++)
        origin = earlier;
    if (!origin->launch_plus_one)
        origin->launch_plus_one = 1 + add_launch(into, origin->when);
    return origin->launch_plus_one - 1;
}

typedef struct {
    name_id function;
    uint32_t launch_plus_one;
    host_interval when;
} dispatch;

typedef VEC(dispatch) dispatch_list;

static int compare_dispatches(const void *a, const void *b, const void *context)
{
    (void)context;
    const dispatch *x = a, *y = b;
    return x->function != y->function ? COMPARE(x->function, y->function) : COMPARE(x->when.start_ns, y->when.start_ns);
}

/* Each is narrowed to the last start of a program in it, where the file has that. */
static dispatch_list list_dispatches(capture *into)
{
    const trace *whole = into->trace;
    dispatch_list found = {0};
    EACH(each, &whole->spans) {
        slice name = name_slice(whole->names, each->name);
        if (each->kind != SPAN_OP || xla_host_role_of(name) != XLA_HOST_DISPATCH)
            continue;
        dispatch one = {names_add(into->words, xla_function_name(name, &into->scratch)),
                        0,
                        {each->start_ns, each->end_ns, each->thread}};
        size_t end = count_started(into->executes.at, into->executes.count, sizeof(host_interval),
                                   (host_interval){each->end_ns, each->end_ns, each->thread});
        if (end && compare_intervals(&into->executes.at[end - 1], &one.when) >= 0)
            one.when = into->executes.at[end - 1];
        vec_push(into->arena, &found, one);
    }
    vec_sort(into->arena, &found, compare_dispatches, NULL);
    return found;
}

static bool run_starts_before(const void *context, uint32_t a, uint32_t b)
{
    const program_run *x = (const program_run *)context + a, *y = (const program_run *)context + b;
    return x->key.device != y->key.device ? x->key.device < y->key.device : x->start_ns < y->start_ns;
}

static void pair_by_order(capture *into, const uint32_t *order)
{
    dispatch_list dispatches = list_dispatches(into);
    MAP(struct {
        name_id function;
        uint32_t first;
    }) functions = {0};
    for (size_t at = dispatches.count; at--;)
        map_row(into->arena, &functions, &dispatches.at[at].function)->first = (uint32_t)at;
    MAP(struct {
        struct queue_key {
            int64_t device, function;
        } key;
        size_t taken;
    }) queues = {0};
    for (size_t i = 0; i < into->runs.count; i++) {
        program_run *run = &into->runs.at[order[i]];
        name_id function =
            names_add(into->words, xla_function_name(word_slice(into, run->program_name), &into->scratch));
        uint32_t row = map_find(&functions, &function);
        if (row == NONE || run->flow.id != UNKNOWN)
            continue;
        size_t *taken = &map_row(into->arena, &queues, &((struct queue_key){run->key.device, function}))->taken;
        size_t at = functions.at[row].first + *taken;
        /* A run that starts before the next dispatch was asked for before the capture began. */
        if (at >= dispatches.count || dispatches.at[at].function != function ||
            dispatches.at[at].when.start_ns > run->start_ns)
            continue;
        ++*taken;
        if (!dispatches.at[at].launch_plus_one)
            dispatches.at[at].launch_plus_one = 1 + add_launch(into, dispatches.at[at].when);
        run->launch = dispatches.at[at].launch_plus_one - 1;
    }
}

/* The run on the event's device that it starts in, or NULL. */
static const program_run *run_around(const capture *into, const uint32_t *order, const device_event *event)
{
    size_t from = 0;
    for (size_t to = into->runs.count; from < to;) {
        size_t middle = from + (to - from) / 2;
        const program_run *run = &into->runs.at[order[middle]];
        if (run->key.device != event->device ? run->key.device < event->device : run->start_ns <= event->start_ns)
            from = middle + 1;
        else
            to = middle;
    }
    const program_run *last = from ? &into->runs.at[order[from - 1]] : NULL;
    return last && last->key.device == event->device && event->start_ns <= last->end_ns ? last : NULL;
}

void link_runs(capture *into)
{
    if (!into->runs.count)
        return;
    vec_sort(into->arena, &into->executes, compare_executes, NULL);
    vec_sort(into->arena, &into->consumers, compare_consumers, NULL);
    EACH(run, &into->runs)
        run->launch = launch_by_flow(into, run);
    const uint32_t *order = sorted_rows(into->arena, into->runs.count, run_starts_before, into->runs.at);
    pair_by_order(into, order);
    EACH(event, &into->trace->events) {
        const program_run *run = event->task != NONE ? &into->runs.at[event->task] : run_around(into, order, event);
        event->task = NONE;
        if (run && run->launch != NONE && !event->correlation) {
            event->names_launch_span = true;
            event->launch_span = run->launch;
        }
    }
}

/* On ROCm a thread's launches are on a line of their own, with another id than the rest of that thread. They go back
 * to it if it is the only one that was starting a program at the first of them and at the last. */
void adopt_launch_threads(capture *into)
{
    trace *whole = into->trace;
    struct launcher {
        bool executes;
        int64_t times_ns[2];
        uint32_t launches, owners[2];
    } *threads = NEW_ARRAY(into->arena, struct launcher, whole->threads.count);
    EACH(each, &into->executes)
        threads[each->thread].executes = true;
    EACH(call, &whole->spans) {
        struct launcher *own = &threads[call->thread];
        own->times_ns[0] = own->launches++ ? own->times_ns[0] : call->start_ns;
        own->times_ns[1] = call->start_ns;
    }
    enum { SEVERAL = NONE - 1, MOST_LAUNCHERS = 64 };
    for (uint32_t thread = 0, tried = 0; thread < whole->threads.count; thread++) {
        struct launcher *own = &threads[thread];
        own->owners[0] = own->owners[1] = NONE;
        if (!own->launches || own->executes || into->runs_python.at[thread] || ++tried > MOST_LAUNCHERS)
            continue;
        EACH(each, &into->executes)
            for (size_t end = 0; end < 2; end++)
                if (each->start_ns <= own->times_ns[end] && own->times_ns[end] <= each->end_ns)
                    own->owners[end] =
                        own->owners[end] == NONE || own->owners[end] == each->thread ? each->thread : SEVERAL;
    }
    EACH(call, &whole->spans) {
        const uint32_t *owners = threads[call->thread].owners;
        if (owners[0] == owners[1] && owners[0] < SEVERAL && slice_starts(name_slice(whole->names, call->name), "hip"))
            call->thread = owners[0];
    }
}
