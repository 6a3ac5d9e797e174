/* trace_view.json. Its host events are PyTorch's. The rest have no category, and only the name of their process, which
 * may come last in the file, tells a CANN call from a device's task. So they wait as loose events until finish().
 *
 * A flow leads from an op to each task that it caused. Where the exporter found none, the task's connection id still
 * names the CANN call, and the task queue leads from that call back to the thread that asked for it. */
#include "base/sort.h"
#include "read/ascend/ascend.h"
#include "read/trace_event/batch.h"
#include "semantics/torch.h"

/* Since 2025 a track's pid is the host's pid, then five bits for the track and five for the device. */
enum { TRACK_BITS = 10, DEVICE_MASK = 31 };

typedef struct {
    int64_t pid, stream, task, connection;
} task_key;

typedef struct {
    trace *trace;
    const event_set *rank;
    int64_t host_pid;
    bool has_ops, has_flows;
    const flow_index *flows;
    MAP(struct {
        int64_t pid;
        ascend_process role;
    }) processes;
    MAP(struct {
        int64_t id;
        uint32_t call_plus_one;
        bool is_collective;
    }) connections;
    MAP(struct {
        int64_t id;
        const loose_event *row;
        uint32_t call_plus_one; /* The span that it became, once a task needed it. */
    }) enqueues;
    VEC(loose_event) dequeues; /* By thread and start. */
    MAP(struct {
        name_id name_and_type[2];
        uint32_t kind_plus_one;
    }) task_kinds;
    MAP(task_key) inner_tasks; /* A mixed-core kernel is written twice. These are the copies that count. */
    VEC(ascend_collective) collectives;
} view_reader;

static taking take_interval(event_batch *batch, const json_record *record, slice category)
{
    if (slice_is(category, "GC"))
        return TAKEN;
    loose_kind kind = slice_is(category, "enqueue")   ? LOOSE_ENQUEUE
                      : slice_is(category, "dequeue") ? LOOSE_DEQUEUE
                                                      : LOOSE_INTERVAL;
    if (kind == LOOSE_INTERVAL && record_has(record, FIELD_CATEGORY))
        return NOT_TAKEN;
    loose_event *row = add_loose_event(batch, record, kind);
    if (!row)
        return TAKEN;
    row->id = record_integer_or(record, kind == LOOSE_INTERVAL ? ARG_CONNECTION : ARG_QUEUE_ID, UNKNOWN);
    row->task_type = field_name(batch, record, ARG_TASK_TYPE);
    row->task = (uint32_t)record_integer_or(record, ARG_TASK, NONE);
    row->subtask = (uint32_t)record_integer_or(record, ARG_SUBTASK, NONE);
    row->peer = record_integer_or(record, ARG_PEER, -1);
    row->bytes = multiply_capped(record_integer_or(record, ARG_ELEMENTS_IN, 0),
                                 element_type_bytes(field_slice(record, ARG_ELEMENT_TYPE)));
    return TAKEN;
}

static ascend_process process_named_by(const trace *whole, const loose_event *row)
{
    return row->kind == LOOSE_PROCESS_NAME ? ascend_process_of(name_slice(whole->names, row->name)) : PROCESS_OTHER;
}

static bool recognise(const event_set *file, bool has_pytorch_events)
{
    (void)has_pytorch_events;
    EACH(row, &file->loose) {
        ascend_process role = process_named_by(file->trace, row);
        if (role == PROCESS_CANN || role == PROCESS_HARDWARE)
            return true;
    }
    return false;
}

static ascend_process role_of(const view_reader *reader, const loose_event *row)
{
    uint32_t at = map_find(&reader->processes, &row->pid);
    return at == NONE ? PROCESS_OTHER : reader->processes.at[at].role;
}

static void name_processes(view_reader *reader)
{
    EACH(row, &reader->rank->loose) {
        if (row->kind != LOOSE_PROCESS_NAME)
            continue;
        ascend_process role = process_named_by(reader->trace, row);
        map_row(reader->trace->arena, &reader->processes, &row->pid)->role = role;
        reader->host_pid = role == PROCESS_PYTHON ? row->pid : reader->host_pid;
    }
    size_t runtimes = 0;
    EACH(each, &reader->processes)
        runtimes += each->role == PROCESS_CANN;
    if (runtimes > 1)
        fail(FAIL_INPUT,
             "%s: it mixes %zu processes, whose connection ids collide; give the ranks' own folders, or add "
             "each event's rank as args.rank when merging",
             reader->trace->file, runtimes);
}

static uint32_t add_call(view_reader *reader, const loose_event *row)
{
    trace *whole = reader->trace;
    return trace_add_span(whole,
                          (span){.start_ns = row->start_ns,
                                 .end_ns = row->end_ns,
                                 .name = trace_name(whole, ascend_call_name(name_slice(whole->names, row->name))),
                                 .kind = SPAN_CALL,
                                 .thread = trace_thread(whole, reader->host_pid, row->tid)});
}

static task_key task_of(const loose_event *row)
{
    return (task_key){row->pid, row->tid, row->task, row->id};
}

static void survey_interval(view_reader *reader, const loose_event *row)
{
    arena *owner = reader->trace->arena;
    ascend_process role = role_of(reader, row);
    task_key task = task_of(row);
    uint32_t call = role == PROCESS_CANN ? add_call(reader, row) : NONE;
    if (call != NONE && row->id != UNKNOWN)
        map_row(owner, &reader->connections, &row->id)->call_plus_one = call + 1;
    else if (role == PROCESS_COLLECTIVES && row->id != UNKNOWN)
        map_row(owner, &reader->connections, &row->id)->is_collective = true;
    else if (role == PROCESS_HARDWARE && row->subtask != NONE)
        map_intern(owner, &reader->inner_tasks, &task);
}

static int compare_dequeues(const void *a, const void *b, const void *context)
{
    (void)context;
    const loose_event *x = a, *y = b;
    return x->tid != y->tid ? COMPARE(x->tid, y->tid) : COMPARE(x->start_ns, y->start_ns);
}

/* Few files need this, so it is done when the first task does. */
static void index_queue(view_reader *reader)
{
    arena *owner = reader->trace->arena;
    vec_reserve(owner, &reader->dequeues, 1);
    EACH(row, &reader->rank->loose) {
        if (row->kind == LOOSE_ENQUEUE && row->id != UNKNOWN)
            map_row(owner, &reader->enqueues, &row->id)->row = row;
        else if (row->kind == LOOSE_DEQUEUE)
            vec_push(owner, &reader->dequeues, *row);
    }
    vec_sort(owner, &reader->dequeues, compare_dequeues, NULL);
}

/* A call on the queue's thread lies inside a dequeue, whose enqueue lies inside the op. That enqueue then stands for
 * the call. Any other call was made by the op's own thread, and stands for itself. */
static uint32_t launch_behind(view_reader *reader, uint32_t call)
{
    if (!reader->dequeues.at)
        index_queue(reader);
    const span *made = &reader->trace->spans.at[call];
    loose_event wanted = {.tid = reader->trace->threads.at[made->thread].tid, .start_ns = made->start_ns};
    size_t after = 0;
    for (size_t to = reader->dequeues.count; after < to;) {
        size_t middle = after + (to - after) / 2;
        if (compare_dequeues(&reader->dequeues.at[middle], &wanted, NULL) <= 0)
            after = middle + 1;
        else
            to = middle;
    }
    const loose_event *around = after ? &reader->dequeues.at[after - 1] : NULL;
    uint32_t found = around && around->tid == wanted.tid && around->end_ns >= wanted.start_ns
                         ? map_find(&reader->enqueues, &around->id)
                         : NONE;
    if (found == NONE)
        return call;
    if (!reader->enqueues.at[found].call_plus_one)
        reader->enqueues.at[found].call_plus_one = 1 + add_call(reader, reader->enqueues.at[found].row);
    return reader->enqueues.at[found].call_plus_one - 1;
}

static task_kind kind_of_task(view_reader *reader, const loose_event *row, bool in_collective)
{
    const names *pool = reader->trace->names;
    name_id key[2] = {row->name, row->task_type};
    uint32_t *known = &map_row(reader->trace->arena, &reader->task_kinds, &key)->kind_plus_one;
    if (!*known)
        *known = 1 + ascend_task_of(name_slice(pool, row->name), name_slice(pool, row->task_type));
    task_key task = task_of(row);
    bool is_outer_copy = row->subtask == NONE && row->task != NONE && map_find(&reader->inner_tasks, &task) != NONE;
    if (is_outer_copy || (in_collective && ascend_task_repeats_collective(name_slice(pool, row->name))))
        return TASK_NOT_WORK;
    return *known - 1;
}

static void add_work(view_reader *reader, const loose_event *row)
{
    trace *whole = reader->trace;
    ascend_process role = role_of(reader, row);
    uint32_t link = map_find(&reader->connections, &row->id);
    bool is_collective = role == PROCESS_COLLECTIVES && row->id != UNKNOWN;
    task_kind task = role == PROCESS_HARDWARE
                         ? kind_of_task(reader, row, link != NONE && reader->connections.at[link].is_collective)
                         : TASK_NOT_WORK;
    if (!is_collective && task == TASK_NOT_WORK)
        return;
    device_event added = event_between(row->start_ns, row->end_ns);
    added.name = trace_name(whole, ascend_collective_type(name_slice(whole->names, row->name)));
    added.kind = is_collective ? KIND_COMM : task == TASK_COPY ? KIND_COPY : KIND_COMPUTE;
    added.stream = row->tid;
    added.task = row->task;
    bool names_device = row->pid >> TRACK_BITS == reader->host_pid || (!reader->host_pid && row->pid >> TRACK_BITS);
    added.device = names_device ? (int32_t)(row->pid & DEVICE_MASK) : 0;

    uint32_t call = link == NONE ? NONE : reader->connections.at[link].call_plus_one - 1;
    uint32_t launch = flow_origin(reader->flows, row);
    /* Where flows were written, a copy without one is the runtime's own, and no op asked for it. */
    bool needs_queue = added.kind != KIND_COPY || (!reader->has_flows && reader->has_ops);
    if (launch == NONE && call != NONE && needs_queue)
        launch = launch_behind(reader, call);
    ascend_link_event(whole, &added, launch, call);
    uint32_t at = trace_add_event(whole, added);
    if (is_collective && at != NONE && whole->needs & NEED_COLLECTIVES)
        vec_push(whole->arena, &reader->collectives,
                 (ascend_collective){.event = at, .name = row->name, .bytes = row->bytes});
    if (map_find(&whole->devices, &added.device) == NONE)
        trace_name_device(whole, added.device, slice_of(ASCEND_DEVICE));
}

static int compare_collectives(const void *a, const void *b, const void *context)
{
    const device_event *events = context;
    return COMPARE(events[((const ascend_collective *)a)->event].start_ns,
                   events[((const ascend_collective *)b)->event].start_ns);
}

/* A task belongs to the collective that started last before it, if that is still running. */
static void describe_collectives(view_reader *reader)
{
    const device_event *events = reader->trace->events.at;
    vec_sort(reader->trace->arena, &reader->collectives, compare_collectives, events);
    EACH(row, &reader->rank->loose) {
        if (row->kind != LOOSE_INTERVAL || row->peer < 0 || role_of(reader, row) != PROCESS_COLLECTIVES ||
            !time_in_range(row->start_ns))
            continue;
        size_t from = 0;
        for (size_t to = reader->collectives.count; to - from > 1;) {
            size_t middle = from + (to - from) / 2;
            *(events[reader->collectives.at[middle].event].start_ns <= row->start_ns ? &from : &to) = middle;
        }
        const device_event *around = &events[reader->collectives.at[from].event];
        bool is_wait = slice_is(name_slice(reader->trace->names, row->name), ASCEND_WAIT);
        if (row->start_ns >= around->start_ns && row->start_ns <= around->end_ns)
            ascend_note_task(&reader->collectives.at[from], row->peer,
                             is_wait ? MIN(MAX(row->end_ns, row->start_ns), around->end_ns) - row->start_ns : 0);
    }
    EACH(each, &reader->collectives)
        ascend_describe_collective(reader->trace, each);
}

static void finish(const reading *job, event_set *rank)
{
    view_reader reader = {.trace = rank->trace, .rank = rank, .flows = index_flows(rank, false)};
    name_processes(&reader);
    ascend_describe(job, rank->trace);
    /* The JSON itself shows nothing of `profile_memory`, but the exporter then writes this table beside it. */
    rank->trace->capture_options |= ascend_has_sibling(job, "operator_memory.csv") ? CAPTURED_MEMORY : 0;
    EACH(each, &rank->trace->spans)
        reader.has_ops |= each->kind == SPAN_OP;
    EACH(row, &rank->loose) {
        reader.has_flows |= row->kind == LOOSE_FLOW_END;
        if (row->kind == LOOSE_INTERVAL)
            survey_interval(&reader, row);
    }
    EACH(row, &rank->loose)
        if (row->kind == LOOSE_INTERVAL)
            add_work(&reader, row);
    if (reader.collectives.count)
        describe_collectives(&reader);
}

const dialect ascend_dialect = {
    .take_interval = take_interval, .flow_category = "async_npu", .recognise = recognise, .finish = finish};
