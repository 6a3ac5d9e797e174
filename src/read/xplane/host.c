/* The host's events. Steps, dispatches, launches, waits, Python's frames and the user's annotations become spans. The
 * runtime's own annotations are many times as numerous and lie inside those, so they are not kept. */
#include "read/xplane/capture.h"
#include "semantics/torch.h"
#include "semantics/xla.h"

static uint32_t thread_of(capture *into, xla_line *line)
{
    if (line->thread == NONE) {
        /* Most ids are hashes, of which 31 bits are as distinct, and fit every format that they are exported to. */
        line->thread = trace_thread(into->trace, 0, line->id & INT32_MAX);
        vec_extend(into->arena, &into->runs_python, (size_t)line->thread + 1);
    }
    return line->thread;
}

static host_interval interval_of(capture *into, xla_line *line, const xla_event *event)
{
    return (host_interval){event->start_ns, event->end_ns, thread_of(into, line)};
}

static void mark_python(capture *into, xla_line *line)
{
    uint32_t thread = thread_of(into, line);
    into->runs_python.at[thread] = true;
}

static name_id span_name(capture *into, name_id word, xla_host_role role)
{
    word_meaning *meaning = meaning_of_word(into, word);
    if (meaning->as_span_plus_one)
        return meaning->as_span_plus_one - 1;
    slice name = word_slice(into, word), rest = name;
    if (role == XLA_HOST_FRAME)
        name = xla_frame_name(name, &into->scratch);
    else if (role == XLA_HOST_DRIVER_CALL)
        slice_split(&rest, ' ', &name); /* As in "cuGraphLaunch (CudaGraph:49)". */
    else if (role == XLA_HOST_WAIT && slice_starts(name, "$array.py"))
        name = slice_of("np.asarray(jax.Array)");
    else if ((role == XLA_HOST_WAIT && !slice_starts(name, "np.")) || role == XLA_HOST_WAIT_EDGE)
        name = slice_of(XLA_WAIT);
    meaning->as_span_plus_one = 1 + trace_name(into->trace, name);
    return meaning->as_span_plus_one - 1;
}

static span span_of(capture *into, xla_line *line, const xla_event *event, span_kind kind, name_id name)
{
    return (span){.start_ns = event->start_ns,
                  .end_ns = event->end_ns,
                  .name = name,
                  .thread = thread_of(into, line),
                  .kind = kind};
}

static void enter_runtime(xla_line *line, const xla_event *event)
{
    if (event->end_ns > line->inside_until_ns) {
        line->inside_from_ns = event->start_ns;
        line->inside_until_ns = event->end_ns;
    }
}

static void add_wait(capture *into, xla_line *line, const xla_event *event, xla_host_role role)
{
    span wait = span_of(into, line, event, SPAN_CALL, span_name(into, event->name, role));
    if (role == XLA_HOST_WAIT_EDGE) {
        bool is_first = has_stat(&event->stats, STAT_PRODUCER) || line->wait_from_ns == UNKNOWN;
        wait.start_ns = line->wait_from_ns;
        line->wait_from_ns = is_first && !has_stat(&event->stats, STAT_CONSUMER) ? event->start_ns : UNKNOWN;
        if (is_first)
            return;
    }
    if (wait.start_ns < line->wait_until_ns)
        return;
    line->wait_until_ns = wait.end_ns;
    enter_runtime(line, event);
    trace_add_span(into->trace, wait);
}

static void add_allocation(capture *into, xla_line *line, const xla_event *event, int sign)
{
    const stat_set *stats = &event->stats;
    slice allocator = word_slice(into, stat_word(stats, STAT_ALLOCATOR));
    int64_t device = stat_or(stats, STAT_DEVICE, holds_any(allocator, "host|cpu") ? -1 : 0);
    int64_t bytes = stat_or(stats, STAT_ALLOCATED, 0);
    /* A GPU's allocator is named like GPU_3_bfc. */
    for (size_t i = strlen("GPU_"); slice_starts(allocator, "GPU_") && i < allocator.length && i < 8; i++)
        device =
            is_digit(allocator.at[i]) && device >= 0 && device < 1000 ? device * 10 + allocator.at[i] - '0' : device;
    if (bytes > 0 && device >= -1 && device <= INT32_MAX)
        trace_add_allocation(into->trace, (allocation){event->start_ns, (uint64_t)stat_or(stats, STAT_ADDRESS, 0),
                                                       sign * bytes, MAX(stat_or(stats, STAT_TOTAL_ALLOCATED, 0), 0),
                                                       thread_of(into, line), (int32_t)device});
}

static void keep_flow_ends(capture *into, xla_line *line, const xla_event *event)
{
    const stat_set *stats = &event->stats;
    if (has_stat(stats, STAT_PRODUCER)) {
        flow_key key = {stat_or(stats, STAT_PRODUCER_TYPE, 0), stats->values[STAT_PRODUCER]};
        host_interval when = interval_of(into, line, event);
        map_row(into->arena, &into->producers, &key)->when = when;
    }
    if (has_stat(stats, STAT_CONSUMER)) {
        flow_end end = {.key = {stat_or(stats, STAT_CONSUMER_TYPE, 0), stats->values[STAT_CONSUMER]},
                        .when = interval_of(into, line, event)};
        vec_push(into->arena, &into->consumers, end);
    }
}

static void add_by_role(capture *into, xla_line *line, const xla_event *event, xla_host_role role)
{
    trace *whole = into->trace;
    bool is_inside = event->start_ns >= line->inside_from_ns && event->end_ns <= line->inside_until_ns;
    if (role == XLA_HOST_FRAME) {
        mark_python(into, line);
        whole->capture_options |= CAPTURED_STACKS;
        if (trace_keeps_frames(whole))
            trace_add_span(whole, span_of(into, line, event, SPAN_FRAME, span_name(into, event->name, role)));
    } else if (role == XLA_HOST_OP || (role == XLA_HOST_DISPATCH && event->start_ns >= line->dispatch_until_ns)) {
        /* A dispatch inside another repeats it, or is a call that is being traced and does not run. */
        line->dispatch_until_ns = role == XLA_HOST_DISPATCH ? event->end_ns : line->dispatch_until_ns;
        mark_python(into, line);
        enter_runtime(line, event);
        trace_add_span(whole, span_of(into, line, event, SPAN_OP, span_name(into, event->name, role)));
    } else if (role == XLA_HOST_CAPTURE) {
        line->capture_until_ns = MAX(line->capture_until_ns, event->end_ns);
        trace_add_span(whole, span_of(into, line, event, SPAN_OP, span_name(into, event->name, role)));
    } else if (role == XLA_HOST_EXECUTE) {
        host_interval when = interval_of(into, line, event);
        vec_push(into->arena, &into->executes, when);
        enter_runtime(line, event);
    } else if (role == XLA_HOST_WAIT || role == XLA_HOST_WAIT_EDGE) {
        add_wait(into, line, event, role);
    } else if ((role == XLA_HOST_ALLOCATION || role == XLA_HOST_FREE) && whole->needs & NEED_MEMORY) {
        add_allocation(into, line, event, role == XLA_HOST_FREE ? -1 : 1);
    } else if (role == XLA_HOST_OVERHEAD) {
        trace_add_overhead(whole, (overhead){event->start_ns, event->end_ns, span_name(into, event->name, role)});
    } else if (role == XLA_HOST_TENSORFLOW_OP && !is_inside) {
        struct tensorflow_op op = {interval_of(into, line, event), event->name};
        vec_push(into->arena, &into->tensorflow_ops, op);
        enter_runtime(line, event);
    } else if (role == XLA_HOST_OTHER && !is_inside) {
        trace_add_span(whole, span_of(into, line, event, SPAN_RANGE, span_name(into, event->name, role)));
    }
}

void add_host_event(capture *into, xla_line *line, const xla_event *event)
{
    trace *whole = into->trace;
    const stat_set *stats = &event->stats;
    word_meaning *meaning = meaning_of_word(into, event->name);
    if (!meaning->host_role_plus_one)
        meaning->host_role_plus_one = 1 + xla_host_role_of(word_slice(into, event->name));
    xla_host_role role = meaning->host_role_plus_one - 1;
    if (into->has_tpu)
        keep_flow_ends(into, line, event);
    if (role == XLA_HOST_DRIVER_CALL || has_stat(stats, STAT_CORRELATION)) {
        if (event->end_ns <= line->capture_until_ns)
            return;
        name_id name = role == XLA_HOST_DRIVER_CALL ? span_name(into, event->name, role)
                                                    : names_add(whole->names, slice_of(XLA_KERNEL_LAUNCH));
        span call = span_of(into, line, event, SPAN_CALL, name);
        call.correlation = has_stat(stats, STAT_CORRELATION) ? trace_link(whole, stats->values[STAT_CORRELATION]) : 0;
        trace_add_span(whole, call);
    } else if (has_stat(stats, STAT_HLO_OP) && (has_stat(stats, STAT_RUN) || !into->first_cpu)) {
        add_cpu_op(into, line, event);
    } else if (has_stat(stats, STAT_STEP)) {
        struct numbered_step step = {span_of(into, line, event, SPAN_STEP, word_in_trace(into, event->name)),
                                     stats->values[STAT_STEP]};
        vec_push(into->arena, &into->steps, step);
        mark_python(into, line);
    } else {
        add_by_role(into, line, event, role);
    }
}

/* Steps keep the program's numbers, unless these repeat, as when training and evaluation both count from 0. */
static void add_steps(capture *into)
{
    MAP(int64_t) numbers = {0};
    EACH(step, &into->steps)
        if (step->number >= 0)
            map_intern(into->arena, &numbers, &step->number);
    EACH(step, &into->steps) {
        if (numbers.count == into->steps.count) {
            step->range.kind = SPAN_RANGE;
            step->range.name = trace_name_printf(into->trace, TORCH_STEP_PREFIX "%lld", (long long)step->number);
        }
        trace_add_span(into->trace, step->range);
    }
}

/* On the runtime's own threads, no range is the user's and no wait holds the program up. */
void settle_host(capture *into)
{
    trace *whole = into->trace;
    size_t kept = 0;
    EACH(each, &whole->spans)
        if (into->runs_python.at[each->thread] || (each->kind == SPAN_CALL && each->correlation))
            whole->spans.at[kept++] = *each;
    whole->spans.count = kept;
    add_steps(into);
}
