/* Reads rocprofv3's JSON, which has an object for each process. Records refer to names by number, and a tool that sorts
 * the keys puts the names last, so the records wait in a compact form until their process's object ends. */
#include "io/json_reader.h"
#include "read/json_repairs.h"
#include "read/rocprof/capture.h"
#include "semantics/device_task.h"

#define ROOT_KEY "rocprofiler-sdk-tool"

/* Rows of the process's tables of kinds and of their operations. */
typedef struct {
    int64_t kind, operation;
} operation_key;

typedef struct {
    rocprof_record record;
    operation_key key;
} json_call;

typedef struct {
    rocprof_record record;
    int64_t kernel;
    rocprof_dispatch dispatch;
} json_kernel;

typedef struct {
    json_call call;
    rocprof_copy copy;
} json_copy;

typedef struct {
    rocprof_capture *capture;
    json_reader *reader;
    arena *arena;
    int64_t pid, gpus;
    VEC(struct json_kind {
        slice name;
        rocm_domain domain;
    }) kinds;
    MAP(struct json_operation {
        operation_key key;
        slice name;
    }) operations;
    MAP(struct json_message {
        int64_t correlation;
        slice text;
    }) messages;
    VEC(json_call) calls;
    VEC(json_kernel) kernels;
    VEC(json_copy) copies;
    text scratch;
} json_process;

bool rocprof_probe_json(source *input)
{
    slice head = source_text_head(input);
    return slice_starts(head, "{") && slice_starts(slice_trim(slice_from(head, 1)), "\"" ROOT_KEY "\"");
}

static slice kept_text(json_process *self, json_token token)
{
    slice found = json_text(token, &self->scratch);
    return (slice){arena_copy(self->arena, found.at, found.length), found.length};
}

/* An id is a number, or an object that holds it under this key. */
static int64_t id_in(json_token token, const char *key)
{
    return json_integer_or(token.type == JSON_OBJECT ? json_get(token, key) : token, 0);
}

static void take_agent(json_process *self, json_token agent)
{
    enum { TYPE_GPU = 2 };
    bool is_gpu = json_integer_or(json_get(agent, "type"), 0) == TYPE_GPU;
    json_token product = json_get(agent, "product_name");
    rocprof_add_agent(self->capture, id_in(json_get(agent, "id"), "handle"),
                      is_gpu ? json_integer_or(json_get(agent, "gpu_index"), self->gpus) : -1,
                      json_text(product.length ? product : json_get(agent, "name"), &self->scratch),
                      json_integer_or(json_get(agent, "cu_count"), 0),
                      json_integer_or(json_get(agent, "gfx_target_version"), 0));
    self->gpus += is_gpu;
}

static void take_symbol(json_process *self, json_token symbol)
{
    int64_t id = 0, registers = -1;
    json_token name = {0};
    json_cursor members = json_enter(symbol);
    for (json_token key, value; json_next_member(&members, &key, &value);) {
        slice word = json_slice(key);
        if (slice_is(word, "kernel_id"))
            id = json_integer_or(value, 0);
        else if (slice_is(word, "arch_vgpr_count"))
            registers = json_integer_or(value, -1);
        else if (slice_is(word, "formatted_kernel_name") ? value.length : slice_is(word, "kernel_name") && !name.length)
            name = value;
    }
    rocprof_add_symbol(self->capture, id, json_text(name, &self->scratch), registers);
}

static void take_kind(json_process *self, json_token kind)
{
    operation_key key = {(int64_t)self->kinds.count, 0};
    slice name = kept_text(self, json_get(kind, "kind"));
    vec_push(self->arena, &self->kinds, (struct json_kind){name, rocm_domain_of(name)});
    json_cursor operations = json_enter(json_get(kind, "operations"));
    for (json_token operation; json_next_element(&operations, &operation); key.operation++) {
        name = kept_text(self, operation);
        map_row(self->arena, &self->operations, &key)->name = name;
    }
}

static void take_message(json_process *self, json_token pair)
{
    slice message = kept_text(self, json_get(pair, "value"));
    map_row(self->arena, &self->messages, &((int64_t){json_integer_or(json_get(pair, "key"), 0)}))->text = message;
}

/* One pass over a record's members serves all three kinds. *dispatch_info is left as it is if there is none. */
static json_copy parse_record(json_token record, json_token *dispatch_info)
{
    json_copy found = {.call = {.record = {UNKNOWN, UNKNOWN, 0, 0}}, .copy = {.bytes = UNKNOWN}};
    json_cursor members = json_enter(record);
    for (json_token key, value; json_next_member(&members, &key, &value);) {
        slice word = json_slice(key);
        if (slice_is(word, "start_timestamp"))
            found.call.record.start_ns = json_integer_or(value, UNKNOWN);
        else if (slice_is(word, "end_timestamp"))
            found.call.record.end_ns = json_integer_or(value, UNKNOWN);
        else if (slice_is(word, "correlation_id"))
            found.call.record.correlation = id_in(value, "internal");
        else if (slice_is(word, "thread_id"))
            found.call.record.tid = json_integer_or(value, 0);
        else if (slice_is(word, "kind"))
            found.call.key.kind = json_integer_or(value, -1);
        else if (slice_is(word, "operation"))
            found.call.key.operation = json_integer_or(value, -1);
        else if (slice_is(word, "stream_id"))
            found.copy.stream = id_in(value, "handle");
        else if (slice_is(word, "src_agent_id"))
            found.copy.from_agent = id_in(value, "handle");
        else if (slice_is(word, "dst_agent_id"))
            found.copy.to_agent = id_in(value, "handle");
        else if (slice_is(word, "bytes"))
            found.copy.bytes = json_integer_or(value, UNKNOWN);
        else if (slice_is(word, "dispatch_info"))
            *dispatch_info = value;
    }
    /* A record that breaks off may have lost any member, so it loses its times too and is counted as skipped. */
    if (members.status != JSON_OK)
        found.call.record.start_ns = UNKNOWN;
    return found;
}

static void take_call(json_process *self, json_token record)
{
    vec_push(self->arena, &self->calls, parse_record(record, &(json_token){0}).call);
}

static void take_copy(json_process *self, json_token record)
{
    vec_push(self->arena, &self->copies, parse_record(record, &(json_token){0}));
}

static void parse_dimensions(json_token sizes, int64_t out[DIMENSIONS])
{
    static const char *const axes[DIMENSIONS] = {"x", "y", "z"};
    for (int at = 0; at < DIMENSIONS; at++)
        out[at] = json_integer_or(json_get(sizes, axes[at]), 0);
}

static void take_kernel(json_process *self, json_token record)
{
    json_token details = {0};
    json_copy parsed = parse_record(record, &details);
    json_kernel kernel = {parsed.call.record, UNKNOWN, {.stream = parsed.copy.stream, .shared_bytes = -1}};
    bool keeps_geometry = self->capture->job->needs & NEED_GEOMETRY;
    json_cursor members = json_enter(details);
    for (json_token key, value; json_next_member(&members, &key, &value);) {
        slice word = json_slice(key);
        if (slice_is(word, "kernel_id"))
            kernel.kernel = json_integer_or(value, UNKNOWN);
        else if (slice_is(word, "agent_id"))
            kernel.dispatch.agent = id_in(value, "handle");
        else if (slice_is(word, "queue_id"))
            kernel.dispatch.queue = id_in(value, "handle");
        else if (slice_is(word, "group_segment_size"))
            kernel.dispatch.shared_bytes = json_integer_or(value, -1);
        else if (keeps_geometry && slice_is(word, "grid_size"))
            parse_dimensions(value, kernel.dispatch.threads);
        else if (keeps_geometry && slice_is(word, "workgroup_size"))
            parse_dimensions(value, kernel.dispatch.block);
    }
    if (members.status != JSON_OK)
        kernel.record.start_ns = UNKNOWN;
    vec_push(self->arena, &self->kernels, kernel);
}

static void read_array(json_process *self, void (*take)(json_process *, json_token))
{
    if (!take || !json_reader_enter(self->reader, '[')) {
        json_reader_skip(self->reader);
        return;
    }
    for (json_token element; json_reader_next_element(self->reader, &element);)
        take(self, element);
}

static void read_strings(json_process *self)
{
    for (json_token key; json_reader_next_key(self->reader, &key);)
        read_array(self, slice_is(json_slice(key), "buffer_records") ? take_kind
                         : slice_is(json_slice(key), "marker_api")   ? take_message
                                                                     : NULL);
}

static void read_records(json_process *self)
{
    for (json_token key; json_reader_next_key(self->reader, &key);)
        read_array(self, slice_is(json_slice(key), "kernel_dispatch") ? take_kernel
                         : slice_is(json_slice(key), "memory_copy")   ? take_copy
                         : slice_ends(json_slice(key), "_api")        ? take_call
                                                                      : NULL);
}

static void read_members(json_process *self)
{
    json_reader *reader = self->reader;
    for (json_token key, metadata; json_reader_next_key(reader, &key);) {
        slice word = json_slice(key);
        bool is_strings = slice_is(word, "strings");
        if (slice_is(word, "metadata")) {
            if (json_reader_value(reader, &metadata))
                self->pid = json_integer_or(json_get(metadata, "pid"), UNKNOWN);
        } else if (!is_strings && !slice_is(word, "buffer_records")) {
            read_array(self, slice_is(word, "agents")           ? take_agent
                             : slice_is(word, "kernel_symbols") ? take_symbol
                                                                : NULL);
        } else if (!json_reader_enter(reader, '{')) {
            json_reader_skip(reader);
        } else if (is_strings) {
            read_strings(self);
        } else {
            read_records(self);
        }
    }
}

static slice operation_name(const json_process *self, operation_key key)
{
    uint32_t found = map_find(&self->operations, &key);
    return found == NONE ? slice_of("(name not recorded)") : self->operations.at[found].name;
}

static void add_call(json_process *self, rocprof_process *process, const json_call *call)
{
    trace *to = process->trace;
    if ((uint64_t)call->key.kind >= self->kinds.count) {
        trace_note(to, ANOMALY_SKIPPED_EVENT);
        return;
    }
    const struct json_kind *kind = &self->kinds.at[call->key.kind];
    slice name = operation_name(self, call->key);
    if (kind->domain == DOMAIN_MARKER) {
        uint32_t message = map_find(&self->messages, &call->record.correlation);
        rocprof_add_marker(self->capture, process, call->record,
                           message == NONE ? name : self->messages.at[message].text, roctx_range_may_overlap(name));
    } else if (kind->domain == DOMAIN_UNKNOWN) {
        trace_note_at(to, ANOMALY_UNKNOWN_CATEGORY, trace_name(to, kind->name), 1, -1);
    } else if (kind->domain != DOMAIN_NOT_WORK) {
        rocprof_add_call(process, call->record, kind->domain, trace_name(to, name), 0);
    }
}

static void read_process(rocprof_capture *capture, json_reader *reader)
{
    arena *owner = arena_child(capture->job->arena);
    json_process self = {
        .capture = capture, .reader = reader, .arena = owner, .pid = UNKNOWN, .scratch = {.arena = owner}};
    rocprof_begin_run(capture);
    read_members(&self);
    rocprof_process *process = rocprof_process_of(capture, self.pid);
    EACH(call, &self.calls)
        add_call(&self, process, call);
    EACH(each, &self.kernels) {
        name_id name = rocprof_symbol_name(capture, process->trace, each->kernel, &each->dispatch);
        rocprof_add_kernel(capture, process, each->record, name, &each->dispatch);
    }
    EACH(each, &self.copies) {
        each->copy.direction = copy_direction_in(operation_name(&self, each->call.key));
        rocprof_add_copy(capture, process, each->call.record, each->copy);
    }
    arena_clear(owner);
}

static void read_processes(rocprof_capture *capture, json_reader *reader)
{
    /* Early versions wrote the one process without a list around it. */
    bool is_list = json_reader_enter(reader, '[');
    for (bool is_first = true; is_list ? json_reader_has_element(reader) : is_first; is_first = false) {
        if (json_reader_enter(reader, '{'))
            read_process(capture, reader);
        else
            json_reader_skip(reader);
    }
}

void rocprof_read_json(reading *job)
{
    rocprof_capture capture = {.job = job};
    json_reader reader = json_reader_open(job->input);
    json_reader_enter(&reader, '{');
    for (json_token key; json_reader_next_key(&reader, &key);) {
        if (slice_is(json_slice(key), ROOT_KEY))
            read_processes(&capture, &reader);
        else
            json_reader_skip(&reader);
    }
    json_reader_finish(&reader);
    rocprof_finish(&capture, reader.is_cut_off);
    for (json_repair kind = 0; kind < JSON_REPAIR_KINDS; kind++)
        note_json_repair(job->traces.at[0], kind, reader.cursor.repairs[kind], -1);
}
