#include "read/ascend/view.h"

#include "base/sort.h"
#include "read/ascend/ascend.h"

typedef enum { PROCESS_OTHER, PROCESS_PYTHON, PROCESS_CANN, PROCESS_HARDWARE, PROCESS_COLLECTIVES } process_role;

typedef struct {
    int64_t pid, tid, time_ns;
} place;

/* Ids repeat when two targets start together, so the n-th start of an id goes with its n-th end. */
typedef struct {
    int64_t id, occurrence;
} flow_key;

typedef struct {
    int64_t pid, stream, task, connection;
} task_key;

typedef struct {
    trace *trace;
    const view_rows *rows;
    int64_t host_pid;
    bool has_ops;
    MAP(struct {
        int64_t pid;
        process_role role;
    }) processes;
    MAP(struct {
        place at;
        uint32_t span_plus_one;
    }) origins; /* where flows start */
    MAP(struct {
        flow_key key;
        uint32_t origin_plus_one, seen[2];
    }) flows;
    MAP(struct {
        place at;
        uint32_t flow;
    }) targets;
    MAP(struct {
        int64_t id;
        uint32_t call_plus_one;
        bool is_collective;
    }) connections;
    MAP(task_key) inner_tasks;
    VEC(ascend_collective) collectives;
} view_reader;

static process_role role_of(const view_reader *reader, const view_row *row)
{
    uint32_t at = map_find(&reader->processes, &row->pid);
    return at == NONE ? PROCESS_OTHER : reader->processes.at[at].role;
}

static bool name_processes(view_reader *reader)
{
    bool is_ascend = false;
    EACH(row, reader->rows) {
        if (row->kind != VIEW_PROCESS_NAME)
            continue;
        slice name = name_slice(reader->trace->names, row->name);
        process_role role = slice_is(name, "Python")                ? PROCESS_PYTHON
                            : slice_is(name, "CANN")                ? PROCESS_CANN
                            : slice_is(name, "Ascend Hardware")     ? PROCESS_HARDWARE
                            : is_one_of(name, "HCCL|Communication") ? PROCESS_COLLECTIVES
                                                                    : PROCESS_OTHER;
        map_row(reader->trace->arena, &reader->processes, &row->pid)->role = role;
        is_ascend |= role == PROCESS_CANN || role == PROCESS_HARDWARE;
        reader->host_pid = role == PROCESS_PYTHON ? row->pid : reader->host_pid;
    }
    return is_ascend;
}

static void add_flow_end(view_reader *reader, const view_row *row)
{
    arena *owner = reader->trace->arena;
    place at = {row->pid, row->tid, row->start_ns};
    flow_key key = {row->id, 0};
    key.occurrence = map_row(owner, &reader->flows, &key)->seen[row->kind == VIEW_FLOW_END]++;
    uint32_t flow = map_intern(owner, &reader->flows, &key);
    if (row->kind == VIEW_FLOW_END)
        map_row(owner, &reader->targets, &at)->flow = flow;
    else
        reader->flows.at[flow].origin_plus_one = 1 + map_intern(owner, &reader->origins, &at);
}

static void find_origins(view_reader *reader)
{
    const trace *whole = reader->trace;
    for (uint32_t at = 0; at < whole->spans.count; at++) {
        const span *op = &whole->spans.at[at];
        if (op->kind != SPAN_OP)
            continue;
        reader->has_ops = true;
        thread_key thread = whole->threads.at[op->thread];
        uint32_t origin = map_find(&reader->origins, &((place){thread.pid, thread.tid, op->start_ns}));
        uint32_t *innermost = origin == NONE ? NULL : &reader->origins.at[origin].span_plus_one;
        if (innermost && (!*innermost || op->end_ns <= whole->spans.at[*innermost - 1].end_ns))
            *innermost = at + 1;
    }
}

static void add_call(view_reader *reader, const view_row *row)
{
    trace *whole = reader->trace;
    slice name = name_slice(whole->names, row->name);
    const char *layer_end = slice_find(name, "@"); /* AscendCL@aclrtMemcpy */
    span call = {.start_ns = row->start_ns,
                 .end_ns = row->end_ns,
                 .kind = SPAN_CALL,
                 .thread = trace_thread(whole, reader->host_pid, row->tid)};
    call.name = layer_end ? trace_name(whole, slice_of(layer_end + 1)) : row->name;
    uint32_t at = trace_add_span(whole, call);
    if (at != NONE && row->id != UNKNOWN)
        map_row(whole->arena, &reader->connections, &row->id)->call_plus_one = at + 1;
}

static task_key task_of(const view_row *row)
{
    return (task_key){row->pid, row->tid, row->task, row->id};
}

static void survey_slice(view_reader *reader, const view_row *row)
{
    process_role role = role_of(reader, row);
    task_key task = task_of(row);
    if (role == PROCESS_CANN)
        add_call(reader, row);
    else if (role == PROCESS_COLLECTIVES && row->id != UNKNOWN)
        map_row(reader->trace->arena, &reader->connections, &row->id)->is_collective = true;
    else if (role == PROCESS_HARDWARE && row->subtask != NONE)
        map_intern(reader->trace->arena, &reader->inner_tasks, &task);
}

/* Not a wait, a marker, a part of a collective, or the outer copy of a mixed-core kernel. */
static bool is_work(const view_reader *reader, const view_row *row, bool in_collective)
{
    slice name = name_slice(reader->trace->names, row->name);
    task_key task = task_of(row);
    if (slice_starts(name, "EVENT_") || slice_starts(name, "PROFILING_") || slice_starts(name, "NOTIFY_") ||
        is_one_of(name, "SDMA|Notify Wait|Notify Record|Write Value|WRITE_VALUE_SQE|RDMASend|MODEL_EXECUTE"))
        return false;
    if (in_collective && holds_any(name, "hcom_|aivkernel"))
        return false;
    return row->subtask != NONE || row->task == NONE || map_find(&reader->inner_tasks, &task) == NONE;
}

static void add_work(view_reader *reader, const view_row *row)
{
    trace *whole = reader->trace;
    process_role role = role_of(reader, row);
    uint32_t link = map_find(&reader->connections, &row->id);
    bool is_collective = role == PROCESS_COLLECTIVES && row->id != UNKNOWN;
    if (!is_collective &&
        (role != PROCESS_HARDWARE || !is_work(reader, row, link != NONE && reader->connections.at[link].is_collective)))
        return;
    slice name = name_slice(whole->names, row->name);
    device_event added = event_between(row->start_ns, row->end_ns);
    added.name = trace_name(whole, ascend_collective_type(name));
    added.kind = is_collective ? KIND_COMM : slice_is(name, ASCEND_COPY) ? KIND_COPY : KIND_COMPUTE;
    added.stream = row->tid;
    added.task = row->task;
    /* Since 2025 a track's pid is the host's, then five bits for the track and five for the device. */
    added.device =
        row->pid >> 10 == reader->host_pid || (!reader->host_pid && row->pid >> 10) ? (int32_t)(row->pid & 31) : 0;

    uint32_t target = map_find(&reader->targets, &((place){row->pid, row->tid, row->start_ns}));
    uint32_t origin_plus_one = target == NONE ? 0 : reader->flows.at[reader->targets.at[target].flow].origin_plus_one;
    ascend_link_event(whole, &added, origin_plus_one ? reader->origins.at[origin_plus_one - 1].span_plus_one - 1 : NONE,
                      link == NONE ? NONE : reader->connections.at[link].call_plus_one - 1, reader->has_ops);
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
    EACH(row, reader->rows) {
        if (row->kind != VIEW_SLICE || row->peer < 0 || role_of(reader, row) != PROCESS_COLLECTIVES ||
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

bool ascend_read_view(const reading *job, trace *whole, const view_rows *rows)
{
    view_reader reader = {.trace = whole, .rows = rows};
    if (!name_processes(&reader))
        return false;
    ascend_describe(job, whole);
    EACH(row, rows) {
        if (row->kind == VIEW_SLICE)
            survey_slice(&reader, row);
        else if (row->kind != VIEW_PROCESS_NAME)
            add_flow_end(&reader, row);
    }
    find_origins(&reader);
    EACH(row, rows)
        if (row->kind == VIEW_SLICE)
            add_work(&reader, row);
    if (reader.collectives.count)
        describe_collectives(&reader);
    return true;
}
