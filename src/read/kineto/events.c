/* Kineto's intervals, apart from PyTorch's own: runtime calls, device events, waits and overheads. The category alone
 * says what a record is. A `stream` does not, since Triton's host ops have one too. */
#include "read/kineto/kineto.h"
#include "read/trace_event/batch.h"
#include "semantics/device_task.h"

typedef enum {
    ROLE_NOT_WORK,
    ROLE_OP,
    ROLE_COLLECTIVE,
    ROLE_CALL,
    ROLE_WAIT,
    ROLE_OVERHEAD,
    ROLE_KERNEL,
    ROLE_COPY,
    ROLE_FILL,
    ROLE_MTIA,
} category_role;

// clang-format off
#define CATEGORY(name, role, outcome) {name, sizeof(name) - 1, ROLE_##role, outcome}
// clang-format on

/* The commonest come first. Other tools use the plain words too, so those prove nothing. */
static const struct category {
    const char *name;
    size_t length;
    category_role role;
    taking outcome;
} categories[] = {
    CATEGORY("cuda_runtime", CALL, TAKEN_AS_PROOF),
    CATEGORY("kernel", KERNEL, TAKEN),
    CATEGORY("cuda_driver", CALL, TAKEN_AS_PROOF),
    CATEGORY("gpu_memcpy", COPY, TAKEN_AS_PROOF),
    CATEGORY("gpu_memset", FILL, TAKEN_AS_PROOF),
    CATEGORY("Operator", OP, TAKEN),
    CATEGORY("Runtime", CALL, TAKEN),
    CATEGORY("Kernel", KERNEL, TAKEN),
    CATEGORY("Memcpy", COPY, TAKEN),
    CATEGORY("Memset", FILL, TAKEN),
    CATEGORY("gpu_user_annotation", NOT_WORK, TAKEN_AS_PROOF),
    CATEGORY("cuda_sync", WAIT, TAKEN_AS_PROOF),
    CATEGORY("cuda_event", NOT_WORK, TAKEN_AS_PROOF),
    CATEGORY("graph_event_node", NOT_WORK, TAKEN_AS_PROOF),
    CATEGORY("cuda_profiler_range", NOT_WORK, TAKEN_AS_PROOF),
    CATEGORY("overhead", OVERHEAD, TAKEN),
    CATEGORY("Trace", NOT_WORK, TAKEN),
    CATEGORY("cpu_instant_event", NOT_WORK, TAKEN_AS_PROOF),
    CATEGORY("collective_comm", COLLECTIVE, TAKEN_AS_PROOF),
    CATEGORY("mtia_runtime", CALL, TAKEN_AS_PROOF),
    CATEGORY("mtia_ccp_events", MTIA, TAKEN_AS_PROOF),
    CATEGORY("mtia_insight", NOT_WORK, TAKEN_AS_PROOF),
    CATEGORY("mtia_counters", NOT_WORK, TAKEN_AS_PROOF),
    CATEGORY("xpu_runtime", CALL, TAKEN_AS_PROOF),
    CATEGORY("xpu_driver", CALL, TAKEN_AS_PROOF),
    CATEGORY("xpu_sync", NOT_WORK, TAKEN_AS_PROOF),
    CATEGORY("xpu_scope_profiler", NOT_WORK, TAKEN_AS_PROOF),
    CATEGORY("privateuse1_runtime", CALL, TAKEN_AS_PROOF),
    CATEGORY("privateuse1_driver", CALL, TAKEN_AS_PROOF),
    CATEGORY("request", NOT_WORK, TAKEN),
};

static const struct category *find_category(slice name)
{
    for (size_t i = 0; i < COUNT_OF(categories); i++)
        if (categories[i].length == name.length && same_bytes(categories[i].name, name.at, name.length))
            return &categories[i];
    return NULL;
}

/* ROCm once wrote no correlation, and a launch and its kernel shared the external id. Those ids are made negative, so
 * that they cannot meet a real correlation. */
static link_id correlation_of(trace *rows, const json_record *record)
{
    int64_t id = record_integer_or(record, ARG_CORRELATION, 0);
    if (!id && !record_has(record, ARG_CORRELATION)) {
        id = record_integer_or(record, ARG_EXTERNAL_ID, 0);
        id = id > 0 ? -id : 0;
    }
    return id ? trace_link(rows, id) : 0;
}

/* The argument, or else the pid or tid on which the record is drawn, which may read "stream 7". */
static int64_t place_of(const json_record *record, event_field argument, slice drawn_on)
{
    int64_t number;
    if (record_integer(record, argument, &number))
        return number;
    return parse_integer(slice_starts(drawn_on, "stream ") ? slice_from(drawn_on, strlen("stream ")) : drawn_on,
                         &number)
               ? number
               : 0;
}

static int32_t device_of(const event_batch *batch, const json_record *record)
{
    int64_t device = place_of(record, ARG_DEVICE, batch->pid);
    return device >= 0 && device <= INT32_MAX ? (int32_t)device : 0;
}

/* The meanings of a name, packed so that none is 0. */
typedef union {
    struct {
        bool is_known;
        uint8_t direction, host_memory, mtia_task;
    };
    uint32_t packed;
} task_meaning;

static task_meaning meaning_of_task(event_batch *batch, name_id name)
{
    uint32_t *kept = &name_meaning_of(batch, name)->for_dialect;
    if (!*kept) {
        slice words = name_slice(batch->set.trace->names, name);
        *kept = (task_meaning){{true, copy_direction_in(words), host_memory_in(words), mtia_task_of(words)}}.packed;
    }
    return (task_meaning){.packed = *kept};
}

/* A copy is told by its name, as in "Memcpy HtoD (Pageable -> Device)", or by arguments, which say the same. */
static void describe_copy(event_batch *batch, const json_record *record, device_event *copy)
{
    task_meaning meaning = meaning_of_task(batch, copy->name);
    copy->kind = KIND_COPY;
    copy->direction = meaning.direction;
    copy->host_memory = meaning.host_memory;
    copy->bytes = record_integer_or(record, ARG_BYTES, record_integer_or(record, ARG_SIZE, UNKNOWN));
    if (!copy->direction && record_has(record, ARG_COPY_KIND))
        copy->direction = meaning_of_task(batch, field_name(batch, record, ARG_COPY_KIND)).direction;
    if (!record_has(record, ARG_SOURCE_KIND) && !record_has(record, ARG_TARGET_KIND))
        return;
    slice from = field_slice(record, ARG_SOURCE_KIND), to = field_slice(record, ARG_TARGET_KIND);
    if (!copy->direction)
        copy->direction = copy_direction_between(from, to);
    if (!copy->host_memory)
        copy->host_memory = host_memory_between(from, to);
}

static void add_device_event(event_batch *batch, const json_record *record, category_role role)
{
    trace *rows = batch->set.trace;
    device_event added = event_between(0, 0);
    if (!interval_times(batch, record, &added.start_ns, &added.end_ns))
        return;
    added.name = field_name(batch, record, FIELD_NAME);
    if (role == ROLE_MTIA) {
        task_kind task = meaning_of_task(batch, added.name).mtia_task;
        if (task == TASK_NOT_WORK)
            return;
        role = task == TASK_COPY ? ROLE_COPY : ROLE_KERNEL;
    }
    added.device = device_of(batch, record);
    added.stream = place_of(record, ARG_STREAM, field_slice(record, FIELD_TID));
    added.correlation = correlation_of(rows, record);
    if (role == ROLE_COPY || role == ROLE_FILL)
        describe_copy(batch, record, &added);
    added.direction = role == ROLE_FILL ? COPY_FILL : added.direction;
    bool names_collective = record_has(record, ARG_COLLECTIVE) || record_has(record, ARG_GROUP);
    if (role == ROLE_COLLECTIVE || (role == ROLE_KERNEL && names_collective))
        added.kind = KIND_COMM;
    if (rows->needs & NEED_COLLECTIVES && names_collective)
        added.attributes = collective_attributes(batch, record, 0);
    if (rows->needs & NEED_GEOMETRY && record_has(record, ARG_GRID))
        added.attributes = geometry_attributes(batch, record, added.attributes);
    if (record_has(record, ARG_STATED_OP) || record_has(record, ARG_STATED_PHASE))
        added.attributes = owner_attributes(batch, record, added.attributes);
    trace_add_event(rows, added);
}

/* Kineto writes -1 for a stream that it does not know, and once wrote that as an unsigned number. */
static int64_t stream_or_unknown(const json_record *record, event_field field)
{
    int64_t stream = record_integer_or(record, field, -1);
    return stream < 0 || stream == UINT32_MAX ? UNKNOWN : stream;
}

static void add_wait(event_batch *batch, const json_record *record)
{
    trace *rows = batch->set.trace;
    stated_wait added = {.call = correlation_of(rows, record), .device = device_of(batch, record)};
    if (!kineto_wait_kind(field_slice(record, FIELD_NAME), &added.kind))
        return;
    bool names_stream = added.kind == WAIT_STREAM_FOR_EVENT || added.kind == WAIT_HOST_FOR_STREAM;
    int64_t event_call = record_integer_or(record, ARG_EVENT_CALL, -1);
    added.stream = names_stream ? stream_or_unknown(record, ARG_STREAM) : UNKNOWN;
    added.event_stream = stream_or_unknown(record, ARG_EVENT_STREAM);
    added.event_call = event_call > 0 ? trace_link(rows, event_call) : 0;
    vec_push(rows->arena, &rows->waits, added);
}

static void add_overhead(event_batch *batch, const json_record *record)
{
    overhead added = {.name = field_name(batch, record, FIELD_NAME)};
    if (interval_times(batch, record, &added.start_ns, &added.end_ns))
        trace_add_overhead(batch->set.trace, added);
}

taking kineto_take_interval(event_batch *batch, const json_record *record, slice category)
{
    const struct category *found = find_category(category);
    if (!found)
        return NOT_TAKEN;
    switch (found->role) {
    case ROLE_NOT_WORK:
        break;
    case ROLE_OP:
        add_host_span(batch, record, SPAN_OP, 0);
        break;
    case ROLE_CALL:
        add_host_span(batch, record, SPAN_CALL, correlation_of(batch->set.trace, record));
        break;
    case ROLE_WAIT:
        if (trace_keeps_waits(batch->set.trace->needs))
            add_wait(batch, record);
        break;
    case ROLE_OVERHEAD:
        add_overhead(batch, record);
        break;
    default:
        /* On XPU a collective is a call into oneCCL on the host. One that names a device is that device's work. */
        if (found->role == ROLE_COLLECTIVE && !record_has(record, ARG_DEVICE))
            add_host_span(batch, record, SPAN_OP, 0);
        else
            add_device_event(batch, record, found->role);
    }
    bool has_kineto_arguments =
        record_has(record, ARG_CORRELATION) || record_has(record, ARG_EXTERNAL_ID) || record_has(record, ARG_DEVICE);
    return has_kineto_arguments ? TAKEN_AS_PROOF : found->outcome;
}
