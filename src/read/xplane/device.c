/* The work of GPUs, of TPUs and of XLA's CPU backend. That runs a program on threads of its own while Python goes on,
 * so it is a device here, and each of its threads is a stream. */
#include "base/number.h"
#include "base/sort.h"
#include "read/xplane/capture.h"
#include "semantics/xla_path.h"

enum { MOST_CPU_DEVICES = 1 << 16 };

slice detail_of(slice details, const char *key)
{
    const char *found = slice_find(details, key), *end = details.at + details.length;
    const char *from = found ? found + strlen(key) : end, *to = from;
    while (to < end && !is_space(*to))
        to++;
    return slice_between(from, to);
}

static work_label label_of(capture *into, const xla_event *event)
{
    const stat_set *stats = &event->stats;
    work_label label = {.flops = stat_or(stats, STAT_FLOPS, UNKNOWN),
                        .bytes = stat_or(stats, STAT_BYTES, UNKNOWN),
                        .program = NONE,
                        .name = event->name,
                        .op = stat_word(stats, STAT_HLO_OP),
                        .path = stat_word(stats, STAT_PATH),
                        .category = stat_word(stats, STAT_CATEGORY)};
    if (stat_word(stats, STAT_SHARED_PATH)) {
        label.path = stat_word(stats, STAT_SHARED_PATH);
        label.path_is_shared = true;
    }
    struct program_key key = {stat_or(stats, STAT_PROGRAM, UNKNOWN), 0};
    key.name = key.id == UNKNOWN ? stat_word(stats, STAT_HLO_MODULE) : 0;
    if (key.id != UNKNOWN || key.name)
        label.program = map_intern(into->arena, &into->programs, &key);
    return label;
}

/* Returns the new row, or NULL if its times were refused. */
static device_event *add_work(capture *into, device_event added, const work_label *label)
{
    uint32_t row = trace_add_event(into->trace, added);
    if (row == NONE)
        return NULL;
    into->trace->events.at[row].attributes = map_intern(into->arena, &into->labels, label);
    return &into->trace->events.at[row];
}

static copy_direction direction_of(slice name)
{
    static const char *const words[COPY_COUNT] = {[COPY_H2D] = "h2d|htod|hosttodevice",
                                                  [COPY_D2H] = "d2h|dtoh|devicetohost",
                                                  [COPY_D2D] = "d2d|dtod|devicetodevice",
                                                  [COPY_H2H] = "h2h|htoh",
                                                  [COPY_PEER] = "p2p|ptop",
                                                  [COPY_FILL] = "memset"};
    for (copy_direction each = COPY_UNKNOWN + 1; each < COPY_COUNT; each++)
        if (holds_any(name, words[each]))
            return each;
    return COPY_UNKNOWN;
}

static device_event copy_of(capture *into, slice name, slice details)
{
    int64_t bytes;
    if ((!parse_integer(detail_of(details, "size:"), &bytes) &&
         !parse_integer(detail_of(details, "num_bytes:"), &bytes)) ||
        bytes < 0)
        bytes = UNKNOWN;
    device_event copy = copy_event(into->trace, direction_of(name), bytes);
    copy.host_memory = slice_find(details, ":pageable") ? HOST_MEMORY_PAGEABLE
                       : slice_find(details, ":pinned") ? HOST_MEMORY_PINNED
                                                        : HOST_MEMORY_UNKNOWN;
    return copy;
}

void add_gpu_event(capture *into, const xla_line *line, const xla_event *event)
{
    const stat_set *stats = &event->stats;
    slice name = word_slice(into, event->name);
    name_id copy_details = stat_word(stats, has_stat(stats, STAT_COPY_DETAILS) ? STAT_COPY_DETAILS : STAT_FILL_DETAILS);
    bool is_copy = !has_stat(stats, STAT_KERNEL_DETAILS) &&
                   (copy_details || slice_starts(name, "Memcpy") || slice_starts(name, "Memset"));
    device_event added = is_copy ? copy_of(into, name, word_slice(into, copy_details)) : event_between(0, 0);
    added.start_ns = event->start_ns;
    added.end_ns = event->end_ns;
    added.name = is_copy ? added.name : word_in_trace(into, event->name);
    added.device = line->device;
    added.stream = line->id;
    if (has_stat(stats, STAT_CORRELATION))
        added.correlation = trace_link(into->trace, stats->values[STAT_CORRELATION]);
    work_label label = label_of(into, event);
    label.details = into->trace->needs & NEED_GEOMETRY ? stat_word(stats, STAT_KERNEL_DETAILS) : 0;
    label.is_in_graph =
        label.op ? slice_starts(word_slice(into, label.op), "command_buffer") : stat_or(stats, STAT_GRAPH, 0) != 0;
    label.op = label.is_in_graph ? 0 : label.op;
    add_work(into, added, &label);
}

void add_tpu_event(capture *into, const xla_line *line, const xla_event *event)
{
    const stat_set *stats = &event->stats;
    if (line->kind == LINE_TPU_PROGRAMS) {
        struct run_key key = {line->device, (int64_t)into->runs.count};
        flow_key flow = {stat_or(stats, STAT_CONSUMER_TYPE, 0), stat_or(stats, STAT_CONSUMER, UNKNOWN)};
        *map_row(into->arena, &into->runs, &key) =
            (program_run){key, event->start_ns, event->end_ns, flow, event->name, NONE};
        return;
    }
    /* The name is the whole instruction, as in "%fusion.3 = f32[8] fusion(...)". */
    slice rest = word_slice(into, event->name), op = rest;
    slice_split(&rest, ' ', &op);
    work_label label = label_of(into, event);
    label.op = names_add(into->words, slice_from(op, slice_starts(op, "%")));
    device_event added = event_between(event->start_ns, event->end_ns);
    added.name = word_in_trace(into, label.op);
    added.device = line->device;
    add_work(into, added, &label);
}

static int32_t cpu_device(capture *into, int64_t ordinal)
{
    int32_t device = into->first_cpu + (ordinal > 0 && ordinal < MOST_CPU_DEVICES ? (int32_t)ordinal : 0);
    if (map_find(&into->trace->devices, &device) == NONE)
        trace_name_device(into->trace, device, slice_of("CPU"));
    return device;
}

/* Until runs are linked, the op's `task` is the row of its run. */
void add_cpu_op(capture *into, const xla_line *line, const xla_event *event)
{
    const stat_set *stats = &event->stats;
    work_label label = label_of(into, event);
    device_event added = event_between(event->start_ns, event->end_ns);
    added.name = word_in_trace(into, label.op);
    added.device = cpu_device(into, stat_or(stats, STAT_DEVICE, 0));
    added.stream = line->id & INT32_MAX;
    if (has_stat(stats, STAT_RUN)) {
        size_t known = into->runs.count;
        struct run_key key = {added.device, stats->values[STAT_RUN]};
        added.task = map_intern(into->arena, &into->runs, &key);
        program_run *run = &into->runs.at[added.task];
        if (added.task == known)
            *run =
                (program_run){key, added.start_ns, added.end_ns, {0, UNKNOWN}, stat_word(stats, STAT_HLO_MODULE), NONE};
        run->start_ns = MIN(run->start_ns, added.start_ns);
    }
    add_work(into, added, &label);
}

/* Beside an accelerator, TensorFlow's ops on the host only launch its work. Without one, they are the work. */
void add_tensorflow_ops(capture *into)
{
    trace *whole = into->trace;
    bool are_work = !whole->events.count;
    EACH(op, &into->tensorflow_ops) {
        host_interval when = op->when;
        name_id type = trace_name(whole, tensorflow_op_type(word_slice(into, op->name)));
        span call = {.start_ns = when.start_ns,
                     .end_ns = are_work ? when.start_ns : when.end_ns,
                     .name = type,
                     .thread = when.thread,
                     .kind = are_work ? SPAN_CALL : SPAN_OP};
        uint32_t launch = trace_add_span(whole, call);
        if (!are_work || launch == NONE)
            continue;
        device_event added = event_between(when.start_ns, when.end_ns);
        added.name = type;
        added.device = cpu_device(into, 0);
        added.stream = whole->threads.at[when.thread].tid;
        added.names_launch_span = true;
        added.launch_span = launch;
        add_work(
            into, added,
            &(work_label){.flops = UNKNOWN, .bytes = UNKNOWN, .program = NONE, .name = op->name, .path = op->name});
    }
}

static bool nests_before(const void *context, uint32_t a, uint32_t b)
{
    const device_event *x = (const device_event *)context + a, *y = (const device_event *)context + b;
    if (x->device != y->device || x->stream != y->stream)
        return x->device != y->device ? x->device < y->device : x->stream < y->stream;
    return x->start_ns != y->start_ns ? x->start_ns < y->start_ns : x->end_ns > y->end_ns;
}

/* On a TPU and on the CPU, a loop, a branch or a call is an op around the ops that it runs. */
void drop_enclosing_ops(capture *into)
{
    trace *whole = into->trace;
    if (!into->has_tpu && map_find(&whole->devices, &into->first_cpu) == NONE)
        return;
    device_event *events = whole->events.at;
    uint32_t *order = sorted_rows(into->arena, whole->events.count, nests_before, events);
    bool *encloses = NEW_ARRAY(into->arena, bool, whole->events.count);
    for (size_t i = 0, next = 1; i < whole->events.count; i++) {
        /* An op of no duration may only be a neighbour whose times were rounded. */
        for (next = MAX(next, i + 1);
             next < whole->events.count && events[order[next]].end_ns == events[order[next]].start_ns;)
            next++;
        const device_event *outer = &events[order[i]],
                           *inner = next < whole->events.count ? &events[order[next]] : NULL;
        encloses[order[i]] = inner && !outer->correlation && inner->device == outer->device &&
                             inner->stream == outer->stream && inner->end_ns <= outer->end_ns;
    }
    size_t kept = 0;
    for (size_t at = 0; at < whole->events.count; at++)
        if (!encloses[at])
            events[kept++] = events[at];
    whole->events.count = kept;
}
