/* One JSON record to one row of the model. */
#include "read/kineto/batch.h"
#include "semantics/collective.h"
#include "semantics/cost.h"
#include "semantics/torch.h"

static const json_key keys[] = {
    {"ph", false, FIELD_PHASE},
    {"cat", false, FIELD_CATEGORY},
    {"name", false, FIELD_NAME},
    {"pid", false, FIELD_PID},
    {"tid", false, FIELD_TID},
    {"ts", false, FIELD_TS},
    {"dur", false, FIELD_DUR},
    {"id", false, FIELD_ID},
    {"correlation", true, ARG_CORRELATION},
    {"External id", true, ARG_EXTERNAL_ID},
    {"external id", true, ARG_EXTERNAL_ID},
    {"Sequence number", true, ARG_SEQUENCE},
    {"device", true, ARG_DEVICE},
    {"stream", true, ARG_STREAM},
    {"bytes", true, ARG_BYTES},
    {"Input Dims", true, ARG_DIMS},
    {"Input dims", true, ARG_DIMS},
    {"Input type", true, ARG_TYPES},
    {"Concrete Inputs", true, ARG_VALUES},
    {"Bytes", true, ARG_BYTES},
    {"Addr", true, ARG_ADDRESS},
    {"Total Allocated", true, ARG_TOTAL},
    {"Device Type", true, ARG_DEVICE_TYPE},
    {"Device Id", true, ARG_DEVICE},
    {"Collective name", true, ARG_COLLECTIVE},
    {"Process Group Name", true, ARG_GROUP},
    {"Process Group Ranks", true, ARG_MEMBERS},
    {"Group size", true, ARG_GROUP_SIZE},
    {"In msg nelems", true, ARG_ELEMENTS_IN},
    {"Out msg nelems", true, ARG_ELEMENTS_OUT},
    {"dtype", true, ARG_ELEMENT_TYPE},
    {"Seq", true, ARG_COLLECTIVE_SEQUENCE},
    {"count", true, ARG_ELEMENTS_IN},
    {"data_type", true, ARG_ELEMENT_TYPE},
    {"dst rank", true, ARG_PEER},
    {"name", true, ARG_NAME},
    {"connection_id", true, ARG_CONNECTION},
    {"Task Id", true, ARG_TASK},
    {"Subtask Id", true, ARG_SUBTASK},
};

const json_schema kineto_schema = {keys, COUNT_OF(keys), "args"};

typedef enum {
    ROLE_UNKNOWN,
    ROLE_NOT_WORK,
    ROLE_OP,
    ROLE_RANGE,
    ROLE_FRAME,
    ROLE_CALL,
    ROLE_OVERHEAD,
    ROLE_KERNEL,
    ROLE_COPY,
    ROLE_FILL,
    ROLE_MTIA,
} category_role;

#define CATEGORY(name, role)                                                                                           \
    {                                                                                                                  \
        name, sizeof(name) - 1, ROLE_##role                                                                            \
    }

/* The commonest first. */
static const struct {
    const char *name;
    size_t length;
    category_role role;
} categories[] = {
    CATEGORY("cpu_op", OP),
    CATEGORY("python_function", FRAME),
    CATEGORY("cuda_runtime", CALL),
    CATEGORY("kernel", KERNEL),
    CATEGORY("user_annotation", RANGE),
    CATEGORY("cuda_driver", CALL),
    CATEGORY("gpu_memcpy", COPY),
    CATEGORY("gpu_memset", FILL),
    CATEGORY("Operator", OP),
    CATEGORY("Runtime", CALL),
    CATEGORY("Kernel", KERNEL),
    CATEGORY("Memcpy", COPY),
    CATEGORY("Memset", FILL),
    CATEGORY("gpu_user_annotation", NOT_WORK),
    CATEGORY("cuda_sync", NOT_WORK),
    CATEGORY("cuda_event", NOT_WORK),
    CATEGORY("cuda_profiler_range", NOT_WORK),
    CATEGORY("overhead", OVERHEAD),
    CATEGORY("Trace", NOT_WORK),
    CATEGORY("cpu_instant_event", NOT_WORK),
    CATEGORY("mtia_runtime", CALL),
    CATEGORY("mtia_ccp_events", MTIA),
    CATEGORY("xpu_runtime", CALL),
    CATEGORY("xpu_driver", CALL),
    CATEGORY("xpu_sync", NOT_WORK),
    CATEGORY("privateuse1_runtime", CALL),
    CATEGORY("privateuse1_driver", CALL),
    CATEGORY("enqueue", NOT_WORK),
    CATEGORY("dequeue", NOT_WORK),
    CATEGORY("GC", NOT_WORK),
    CATEGORY("request", NOT_WORK),
};

static category_role role_of(const json_record *record)
{
    slice category = json_slice(record_get(record, FIELD_CATEGORY));
    for (size_t i = 0; i < COUNT_OF(categories); i++)
        if (categories[i].length == category.length && same_bytes(categories[i].name, category.at, category.length))
            return categories[i].role;
    /* The exporter before Kineto wrote no category. */
    return slice_is(json_slice(record_get(record, FIELD_PID)), "CPU functions") ? ROLE_OP : ROLE_UNKNOWN;
}

static inline name_id interned(kineto_batch *batch, json_token token)
{
    return names_add(batch->part.rows->names, json_text(token, &batch->scratch));
}

static inline name_meaning *meaning_of(kineto_batch *batch, name_id name)
{
    vec_extend(batch->part.rows->arena, &batch->meanings, (size_t)name + 1);
    return &batch->meanings.at[name];
}

/* Digits are a number, also in quotes. Other text gets a negative id that only its bytes decide. */
static inline int64_t identifier(const json_record *record, kineto_field field)
{
    int64_t number;
    if (record_integer(record, field, &number))
        return number;
    json_token token = record_get(record, field);
    return token.length ? INT64_MIN + 1 + hash_bytes(token.at, token.length) : 0;
}

static inline uint32_t thread_of(kineto_batch *batch, const json_record *record)
{
    thread_key key = {identifier(record, FIELD_PID), identifier(record, FIELD_TID)};
    if (batch->last_thread == NONE || key.pid != batch->last_thread_key.pid || key.tid != batch->last_thread_key.tid) {
        batch->last_thread = trace_thread(batch->part.rows, key.pid, key.tid);
        batch->last_thread_key = key;
    }
    return batch->last_thread;
}

static inline bool microseconds(const json_record *record, kineto_field field, int64_t *ns)
{
    return parse_padded_thousandths(json_slice(record_get(record, field)), ns) != NUMBER_INVALID;
}

/* ROCm once wrote no correlation, and launch and kernel shared the external id. Those are kept apart, below zero. */
static link_id correlation_of(trace *rows, const json_record *record)
{
    int64_t id = record_integer_or(record, ARG_CORRELATION, 0);
    if (!id && !record_has(record, ARG_CORRELATION)) {
        id = record_integer_or(record, ARG_EXTERNAL_ID, 0);
        id = id > 0 ? -id : 0;
    }
    return id ? trace_link(rows, id) : 0;
}

static void describe_op(kineto_batch *batch, const json_record *record, span *op)
{
    trace *rows = batch->part.rows;
    name_meaning *meaning = meaning_of(batch, op->name);
    if (!meaning->is_known) {
        meaning->is_known = true;
        meaning->is_collective = collective_type_of(name_slice(rows->names, op->name));
        meaning->has_cost = op_has_cost(name_slice(rows->names, op->name));
        meaning->is_range = torch_traits(name_slice(rows->names, op->name)) & (TRAITS_OF_RANGES | TRAIT_MODULE_PATH);
    }
    op->kind = meaning->is_range ? SPAN_RANGE : SPAN_OP;
    int64_t sequence;
    if (record_integer(record, ARG_SEQUENCE, &sequence) && sequence >= 0)
        op->sequence = trace_link(rows, sequence);
    if (rows->needs &
            (NEED_SHAPES | (meaning->has_cost ? NEED_COSTS : 0) | (meaning->is_collective ? NEED_COLLECTIVES : 0)) &&
        record_has(record, ARG_DIMS))
        op->attributes = kineto_arguments(batch, record);
}

static void describe_frame(kineto_batch *batch, span *frame)
{
    trace *rows = batch->part.rows;
    slice name = name_slice(rows->names, frame->name);
    bool is_module = slice_starts(name, TORCH_MODULE_FRAME);
    name_meaning *meaning = meaning_of(batch, frame->name);
    if (!meaning->as_frame)
        meaning->as_frame = 1 + names_add(rows->names, is_module ? slice_from(name, strlen(TORCH_MODULE_FRAME))
                                                                 : torch_frame_name(name, &batch->scratch));
    frame->name = meaning->as_frame - 1;
    frame->kind = is_module ? SPAN_MODULE : SPAN_FRAME;
}

static void add_span(kineto_batch *batch, const json_record *record, category_role role, int64_t start_ns,
                     int64_t end_ns)
{
    span added = {.start_ns = start_ns,
                  .end_ns = end_ns,
                  .name = interned(batch, record_get(record, FIELD_NAME)),
                  .thread = thread_of(batch, record),
                  .kind = SPAN_RANGE};
    if (role == ROLE_OP) {
        describe_op(batch, record, &added);
    } else if (role == ROLE_FRAME) {
        describe_frame(batch, &added);
    } else if (role == ROLE_CALL) {
        added.kind = SPAN_CALL;
        added.correlation = correlation_of(batch->part.rows, record);
    }
    if (batch->part.rows->needs & NEED_COLLECTIVES) {
        if (role == ROLE_RANGE &&
            record_has(record, ARG_DIMS)) /* nccl:all_reduce has the size where nothing else does */
            added.attributes = kineto_arguments(batch, record);
        if (record_has(record, ARG_COLLECTIVE))
            added.attributes = kineto_collective(batch, record, added.attributes);
    }
    trace_add_span(batch->part.rows, added);
}

/* From names such as "Memcpy HtoD (Pageable -> Device)". */
static void describe_copy(kineto_batch *batch, device_event *copy)
{
    static const char *const words[COPY_COUNT] = {[COPY_H2D] = "htod|htoa|hosttodevice|host_to_device|h2d|m2d",
                                                  [COPY_D2H] = "dtoh|atoh|devicetohost|device_to_host|d2h|d2m",
                                                  [COPY_D2D] =
                                                      "dtod|atod|dtoa|atoa|devicetodevice|device_to_device|d2d",
                                                  [COPY_H2H] = "htoh|hosttohost|host_to_host|h2h",
                                                  [COPY_PEER] = "ptop|peer",
                                                  [COPY_FILL] = "memset|fill"};
    name_meaning *meaning = meaning_of(batch, copy->name);
    if (!meaning->is_copy_known) {
        slice name = name_slice(batch->part.rows->names, copy->name);
        meaning->is_copy_known = true;
        for (unsigned direction = COPY_COUNT - 1; direction > COPY_UNKNOWN; direction--)
            if (holds_any(name, words[direction]))
                meaning->direction = (uint8_t)direction;
        meaning->host_memory = holds_any(name, "pageable") ? HOST_MEMORY_PAGEABLE
                               : holds_any(name, "pinned") ? HOST_MEMORY_PINNED
                                                           : HOST_MEMORY_UNKNOWN;
    }
    copy->kind = KIND_COPY;
    copy->direction = meaning->direction;
    copy->host_memory = meaning->host_memory;
}

static int64_t place_of(const json_record *record, kineto_field argument, kineto_field fallback)
{
    int64_t number;
    if (record_integer(record, argument, &number))
        return number;
    json_token token = record_get(record, fallback);
    if (slice_starts(json_slice(token), "stream "))
        token = (json_token){token.at + 7, token.length - 7, JSON_STRING};
    return json_integer_or(token, 0);
}

static void add_device_event(kineto_batch *batch, const json_record *record, category_role role, int64_t start_ns,
                             int64_t end_ns)
{
    trace *rows = batch->part.rows;
    device_event added = event_between(start_ns, end_ns);
    added.name = interned(batch, record_get(record, FIELD_NAME));
    if (role == ROLE_MTIA) {
        slice name = name_slice(rows->names, added.name);
        if (slice_starts(name, "event_") || holds_any(name, "wait|sync"))
            return;
        role = slice_starts(name, "dma") ? ROLE_COPY : ROLE_KERNEL;
    }
    added.device = (int32_t)(place_of(record, ARG_DEVICE, FIELD_PID) & INT32_MAX);
    added.stream = place_of(record, ARG_STREAM, FIELD_TID);
    added.correlation = correlation_of(rows, record);
    if (role != ROLE_KERNEL) {
        describe_copy(batch, &added);
        added.direction = role == ROLE_FILL ? COPY_FILL : added.direction;
        added.bytes = record_integer_or(record, ARG_BYTES, UNKNOWN);
    }
    if (rows->needs & NEED_COLLECTIVES && (record_has(record, ARG_COLLECTIVE) || record_has(record, ARG_GROUP)))
        added.attributes = kineto_collective(batch, record, 0);
    trace_add_event(rows, added);
}

static void note_unknown(kineto_batch *batch, json_token category)
{
    trace *rows = batch->part.rows;
    name_id subject = category.length ? interned(batch, category) : names_add(rows->names, slice_of(NO_CATEGORY));
    trace_note_at(rows, ANOMALY_UNKNOWN_CATEGORY, subject, 1, -1);
}

static void add_ascend_row(kineto_batch *batch, const json_record *record, view_row_kind kind)
{
    view_row row = {.pid = identifier(record, FIELD_PID),
                    .tid = identifier(record, FIELD_TID),
                    .id = record_integer_or(record, kind == VIEW_SLICE ? ARG_CONNECTION : FIELD_ID, UNKNOWN),
                    .name = interned(batch, record_get(record, kind == VIEW_PROCESS_NAME ? ARG_NAME : FIELD_NAME)),
                    .task = (uint32_t)record_integer_or(record, ARG_TASK, NONE),
                    .subtask = (uint32_t)record_integer_or(record, ARG_SUBTASK, NONE),
                    .kind = kind,
                    .peer = record_integer_or(record, ARG_PEER, -1),
                    .bytes = multiply_capped(record_integer_or(record, ARG_ELEMENTS_IN, 0),
                                             element_type_bytes(json_slice(record_get(record, ARG_ELEMENT_TYPE))))};
    int64_t duration_ns = 0;
    if (kind != VIEW_PROCESS_NAME && (!microseconds(record, FIELD_TS, &row.start_ns) ||
                                      (kind == VIEW_SLICE && !microseconds(record, FIELD_DUR, &duration_ns)))) {
        trace_note(batch->part.rows, ANOMALY_SKIPPED_EVENT);
        return;
    }
    row.end_ns = add_capped(row.start_ns, duration_ns);
    vec_push(batch->part.rows->arena, &batch->ascend_rows, row);
}

/* A name that may be invalid UTF-8 is kept too, so that it is reported. */
static bool is_wanted_frame(const trace *rows, slice name)
{
    return rows->needs & NEED_FRAMES || slice_starts(name, TORCH_MODULE_FRAME) || !is_ascii(name);
}

static void add_interval(kineto_batch *batch, const json_record *record)
{
    trace *rows = batch->part.rows;
    category_role role = role_of(record);
    if (role == ROLE_NOT_WORK ||
        (role == ROLE_FRAME && !is_wanted_frame(rows, json_slice(record_get(record, FIELD_NAME)))))
        return;
    int64_t start_ns, duration_ns;
    if (role == ROLE_UNKNOWN && !record_has(record, FIELD_CATEGORY))
        add_ascend_row(batch, record, VIEW_SLICE);
    else if (role == ROLE_UNKNOWN)
        note_unknown(batch, record_get(record, FIELD_CATEGORY));
    else if (!microseconds(record, FIELD_TS, &start_ns) || !microseconds(record, FIELD_DUR, &duration_ns))
        trace_note(rows, ANOMALY_SKIPPED_EVENT);
    else if (role == ROLE_OVERHEAD)
        trace_add_overhead(rows, (overhead){start_ns, add_capped(start_ns, duration_ns),
                                            interned(batch, record_get(record, FIELD_NAME))});
    else if (role < ROLE_KERNEL)
        add_span(batch, record, role, start_ns, add_capped(start_ns, duration_ns));
    else
        add_device_event(batch, record, role, start_ns, add_capped(start_ns, duration_ns));
}

/* Kineto's launch arrows add nothing to the correlation id, and are dropped. */
static void add_arrow(kineto_batch *batch, const json_record *record, bool is_end)
{
    slice category = json_slice(record_get(record, FIELD_CATEGORY));
    if (slice_is(category, "async_npu"))
        add_ascend_row(batch, record, is_end ? VIEW_FLOW_END : VIEW_FLOW_START);
    if (!slice_is(category, "fwdbwd") && !slice_is(category, "forward_backward"))
        return;
    trace *rows = batch->part.rows;
    arrow_end added = {.id = trace_link(rows, identifier(record, FIELD_ID)),
                       .thread = thread_of(batch, record),
                       .is_backward_end = is_end};
    if (microseconds(record, FIELD_TS, &added.time_ns))
        vec_push(rows->arena, &rows->arrows, added);
    else
        trace_note(rows, ANOMALY_SKIPPED_EVENT);
}

static void add_allocation(kineto_batch *batch, const json_record *record)
{
    bool on_host = !record_integer_or(record, ARG_DEVICE_TYPE, 0);
    allocation added = {.address = (uint64_t)record_integer_or(record, ARG_ADDRESS, 0),
                        .bytes = record_integer_or(record, ARG_BYTES, UNKNOWN),
                        .total_bytes = record_integer_or(record, ARG_TOTAL, UNKNOWN),
                        .thread = thread_of(batch, record),
                        .device =
                            on_host ? -1 : (int32_t)(MAX(record_integer_or(record, ARG_DEVICE, 0), 0) & INT32_MAX)};
    if (!microseconds(record, FIELD_TS, &added.time_ns))
        added.time_ns = UNKNOWN;
    trace_add_allocation(batch->part.rows, added);
}

void kineto_add_record(void *context, const json_record *record)
{
    kineto_batch *batch = context;
    json_token phase = record_get(record, FIELD_PHASE);
    if (phase.length != 1) {
        if (record->present)
            trace_note(batch->part.rows, ANOMALY_SKIPPED_EVENT);
        return;
    }
    batch->trace_events++;
    switch (phase.at[0]) {
    case 'X':
        add_interval(batch, record);
        break;
    case 's':
    case 'f':
        add_arrow(batch, record, phase.at[0] == 'f');
        break;
    case 'i':
        if (batch->part.rows->needs & NEED_MEMORY && slice_is(json_slice(record_get(record, FIELD_NAME)), "[memory]"))
            add_allocation(batch, record);
        break;
    case 'M':
        if (slice_is(json_slice(record_get(record, FIELD_NAME)), "process_name"))
            add_ascend_row(batch, record, VIEW_PROCESS_NAME);
        break;
    case 'C':
        if (batch->part.rows->needs & NEED_METRICS) {
            int64_t time_ns;
            kineto_add_counters(batch, record, identifier(record, FIELD_PID),
                                microseconds(record, FIELD_TS, &time_ns) ? time_ns : UNKNOWN);
        }
        break;
    case 'B': /* Kineto writes no begin and end pairs, so these are another tool's. */
    case 'b':
        note_unknown(batch, record_get(record, FIELD_CATEGORY));
        break;
    default:
        break;
    }
}
