/* Valid Kineto-style JSON from any input, which opledger reads back to the same layers. */
#include <inttypes.h>

#include "export/exports.h"
#include "export/kept_spans.h"
#include "io/rows.h"
#include "semantics/shapes.h"
#include "semantics/torch.h"

/* The format has one process, so each further one gets its own pids, devices and ids. */
#define IDS_PER_PROCESS ((int64_t)1 << 40)
enum { PIDS_PER_PROCESS = 1 << 23, FIRST_PID = 1 << 10 };

typedef struct {
    output *to;
    text *out;
    const question *question;
    int64_t processes, epoch_ns, rank, world_size;
    bool has_events;
    MAP(struct written_device {
        int32_t id;
        const char *name;
    }) devices;

    /* Of the process in hand: */
    const trace *trace;
    const links *links;
    int64_t shift_ns, first_id;
    MAP(struct { int32_t own, written; }) device_ids;
    MAP(int64_t) pids;
} chrome_writer;

static void add_time(text *out, const char *key, int64_t time_ns)
{
    uint64_t size = time_ns < 0 ? -(uint64_t)time_ns : (uint64_t)time_ns;
    text_printf(out, ", \"%s\": %s%" PRIu64 ".%03u", key, time_ns < 0 ? "-" : "", size / 1000, (unsigned)(size % 1000));
}

static void begin_event(chrome_writer *writer, const char *event_phase, const char *category, const char *prefix,
                        const char *name, thread_key place, int64_t time_ns)
{
    output_flush_if_full(writer->to);
    text_printf(writer->out, "%s\n{\"ph\": \"%s\", \"cat\": \"%s\", \"name\": ", writer->has_events ? "," : "",
                event_phase, category);
    writer->has_events = true;
    add_json_string(writer->out, *prefix ? arena_printf(writer->trace->arena, "%s%s", prefix, name) : name);
    text_printf(writer->out, ", \"pid\": %" PRId64 ", \"tid\": %" PRId64, place.pid, place.tid);
    add_time(writer->out, "ts", add_capped(time_ns, writer->shift_ns));
}

static thread_key place_of(chrome_writer *writer, uint32_t thread)
{
    thread_key place = writer->trace->threads.at[thread];
    /* Small pids are the devices'. */
    if (writer->processes > 1 || place.pid < FIRST_PID)
        place.pid = writer->processes * PIDS_PER_PROCESS + map_intern(writer->trace->arena, &writer->pids, &place.pid);
    return place;
}

static int32_t device_of(chrome_writer *writer, int32_t own)
{
    arena *owner = writer->question->scratch;
    uint32_t at = map_find(&writer->device_ids, &own);
    if (at != NONE)
        return writer->device_ids.at[at].written;
    int32_t id = own;
    while (map_find(&writer->devices, &id) != NONE)
        id = (int32_t)(((int64_t)id + 1) & INT32_MAX);
    map_row(owner, &writer->devices, &id)->name = arena_printf(owner, "%s", trace_device_name(writer->trace, own));
    return map_row(owner, &writer->device_ids, &own)->written = id;
}

static void add_text_argument(chrome_writer *writer, const char *key, name_id content)
{
    if (!content)
        return;
    text_printf(writer->out, "%s\"%s\": ", vec_last(writer->out) == '{' ? "" : ", ", key);
    add_json_string(writer->out, name_text(writer->trace->names, content));
}

static void add_shapes(chrome_writer *writer, const attributes *set)
{
    text *out = writer->out;
    arena *owner = writer->trace->arena;
    text types = {.arena = owner};
    text_add(out, vec_last(out) == '{' ? "\"Input Dims\": [" : ", \"Input Dims\": [");
    for (slice rest = name_slice(writer->trace->names, set->shapes), sizes, type; shapes_next(&rest, &type, &sizes);) {
        text_add(out, types.count ? ", [" : "[");
        text_add(&types, types.count ? ", " : "");
        add_json_string(&types, arena_copy(owner, type.at, type.length));
        for (slice size; slice_split(&sizes, ',', &size);) {
            int64_t number;
            if (parse_integer(slice_trim(size), &number))
                text_printf(out, "%s%" PRId64, vec_last(out) == '[' ? "" : ", ", number);
        }
        text_add_char(out, ']');
    }
    text_printf(out, "], \"Input type\": [%s], \"Concrete Inputs\": [", text_string(&types));
    for (slice rest = name_slice(writer->trace->names, set->values), one;
         rest.length && slice_split(&rest, ';', &one);) {
        text_add(out, vec_last(out) == '[' ? "" : ", ");
        add_json_string(out, arena_copy(owner, one.at, one.length));
    }
    text_add_char(out, ']');
    vec_free(owner, &types);
}

static void add_attributes(chrome_writer *writer, uint32_t at)
{
    const attributes *set = &writer->trace->attributes.at[at];
    if (set->shapes)
        add_shapes(writer, set);
    add_text_argument(writer, "Collective name", set->collective);
    add_text_argument(writer, "Process Group Name", set->group);
    add_text_argument(writer, "Process Group Ranks", set->members);
    add_text_argument(writer, "Group size", set->group_size);
    add_text_argument(writer, "Seq", set->sequence);
    add_text_argument(writer, "In msg nelems", set->bytes);
    if (set->bytes)
        text_add(writer->out, ", \"dtype\": \"Byte\"");
}

static void begin_span(chrome_writer *writer, const span *one, const char *category, const char *prefix,
                       const char *name)
{
    begin_event(writer, "X", category, prefix, name, place_of(writer, one->thread), one->start_ns);
    add_time(writer->out, "dur", one->end_ns - one->start_ns);
    text_add(writer->out, ", \"args\": {");
}

static void write_op(chrome_writer *writer, const span *op, const char *name)
{
    /* A recorder's backward op is known by a flag, and Kineto's by its wrapper. */
    for (int is_wrapper = op->origin == OP_IS_BACKWARD; is_wrapper >= 0; is_wrapper--) {
        begin_span(writer, op, "cpu_op", is_wrapper ? TORCH_NODE_WRAPPER : "", name);
        if (op->sequence)
            text_printf(writer->out, "\"Sequence number\": %" PRId64,
                        add_capped(trace_link_number(writer->trace, op->sequence), writer->first_id));
        add_attributes(writer, is_wrapper ? 0 : op->attributes);
        text_add(writer->out, "}}");
    }
}

/* Ranges that only --step-range kept from being scopes, and modules of a source that was not used, would come back as
 * scopes. */
static bool would_become_scope(const links *linked, uint32_t at)
{
    const span *one = &linked->trace->spans.at[at];
    uint32_t outer_path = linked->parent[at] == NONE ? 0 : span_surroundings(linked, linked->parent[at])->path;
    bool could_be = one->kind == SPAN_MODULE ||
                    (one->kind == SPAN_RANGE && linked->scopes == SCOPES_RANGES &&
                     !(linked->traits[one->name] & (TRAIT_PROFILER_STEP | TRAIT_NCCL_RANGE | TRAIT_VLLM_STEP)));
    return could_be && span_surroundings(linked, at)->path == outer_path;
}

static void write_span(chrome_writer *writer, uint32_t at, int64_t step_number, bool launches)
{
    const span *one = &writer->trace->spans.at[at];
    const char *name = name_text(writer->trace->names, one->name);
    if (one->kind == SPAN_OP)
        write_op(writer, one, name);
    if (step_number != UNKNOWN && !(writer->links->traits[one->name] & (TRAIT_PROFILER_STEP | TRAIT_VLLM_STEP))) {
        begin_span(writer, one, "user_annotation", TORCH_STEP_PREFIX,
                   arena_printf(writer->trace->arena, "%" PRId64, step_number));
        add_text_argument(writer, "range", one->name);
        text_add(writer->out, "}}");
    } else if (one->kind < SPAN_FRAME && !would_become_scope(writer->links, at)) {
        begin_span(writer, one,
                   one->kind == SPAN_MODULE  ? "python_function"
                   : one->kind == SPAN_RANGE ? "user_annotation"
                                             : "request",
                   one->kind == SPAN_MODULE ? TORCH_MODULE_FRAME : "", name);
        add_attributes(writer, one->attributes);
        text_add(writer->out, "}}");
    }
    if (one->kind == SPAN_CALL || launches) { /* on Ascend an op is its own launch */
        begin_span(writer, one, "cuda_runtime", "", name);
        text_printf(writer->out, "\"correlation\": %" PRId64 "}}", launches ? writer->first_id + at + 1 : 0);
    }
}

static void write_arrow(chrome_writer *writer, const char *category, int64_t id, const span *from, thread_key to,
                        int64_t to_ns)
{
    begin_event(writer, "s", category, "", category, place_of(writer, from->thread), from->start_ns);
    text_printf(writer->out, ", \"id\": %" PRId64 "}", writer->first_id + id);
    begin_event(writer, "f", category, "", category, to, to_ns);
    text_printf(writer->out, ", \"id\": %" PRId64 ", \"bp\": \"e\"}", writer->first_id + id);
}

static void write_device_event(chrome_writer *writer, uint32_t at)
{
    const device_event *event = &writer->trace->events.at[at];
    uint32_t launch = writer->links->events[at].launch;
    thread_key place = {device_of(writer, event->device), event->stream};
    begin_event(writer, "X",
                event->kind != KIND_COPY        ? "kernel"
                : event->direction == COPY_FILL ? "gpu_memset"
                                                : "gpu_memcpy",
                "", name_text(writer->trace->names, event->name), place, event->start_ns);
    add_time(writer->out, "dur", event->end_ns - event->start_ns);
    text_printf(writer->out, ", \"args\": {\"device\": %" PRId64 ", \"stream\": %" PRId64 ", \"correlation\": %" PRId64,
                place.pid, place.tid, launch == NONE ? 0 : writer->first_id + launch + 1);
    if (event->bytes != UNKNOWN)
        text_printf(writer->out, ", \"bytes\": %" PRId64, event->bytes);
    add_attributes(writer, event->attributes);
    text_add(writer->out, "}}");
    if (launch != NONE)
        write_arrow(writer, "ac2g", at + 1, &writer->trace->spans.at[launch], place, event->start_ns);
}

static void write_instants(chrome_writer *writer, int64_t from_ns, int64_t to_ns)
{
    const trace *whole = writer->trace;
    EACH(frame, &whole->frames) {
        if (frame->end_ns < from_ns || frame->start_ns > to_ns)
            continue;
        begin_span(writer, frame, "python_function", "", name_text(whole->names, frame->name));
        text_add(writer->out, "}}");
    }
    EACH(each, &whole->samples) {
        const series *of = &whole->series.at[each->series];
        if (each->time_ns < from_ns || each->time_ns > to_ns)
            continue;
        begin_event(writer, "C", "counter", "", name_text(whole->names, of->key.name),
                    (thread_key){of->device < 0 ? -1 : device_of(writer, of->device), 0}, each->time_ns);
        text_add(writer->out, ", \"args\": {\"value\": ");
        add_real(writer->out, each->value);
        text_add(writer->out, "}}");
    }
    EACH(each, &whole->allocations) {
        if (each->time_ns < from_ns || each->time_ns > to_ns || !whole->threads.count)
            continue;
        begin_event(writer, "i", "cpu_instant_event", "", "[memory]",
                    place_of(writer, each->thread == NONE ? 0 : each->thread), each->time_ns);
        text_printf(writer->out,
                    ", \"s\": \"t\", \"args\": {\"Bytes\": %" PRId64 ", \"Addr\": %" PRId64
                    ", \"Device Type\": %d, \"Device Id\": %d",
                    each->bytes, (int64_t)each->address, each->device >= 0,
                    each->device < 0 ? -1 : device_of(writer, each->device));
        if (each->total_bytes != UNKNOWN)
            text_printf(writer->out, ", \"Total Allocated\": %" PRId64, each->total_bytes);
        text_add(writer->out, "}}");
    }
}

static void write_process(void *context, const ledger *ledger, int64_t rank)
{
    chrome_writer *writer = context;
    const trace *whole = writer->trace = ledger->trace;
    const links *linked = writer->links = ledger->links;
    const selection *chosen = &writer->question->chosen;
    if (!writer->processes) {
        writer->epoch_ns = whole->epoch_ns;
        writer->rank = rank;
        writer->world_size = whole->world_size;
    }
    writer->first_id = writer->processes++ * IDS_PER_PROCESS;
    writer->shift_ns = whole->epoch_ns - writer->epoch_ns;
    map_clear(&writer->device_ids);
    memset(&writer->pids, 0, sizeof writer->pids);

    const bool *kept = kept_spans(chosen, ledger);
    bool *launches = NEW_ARRAY(whole->arena, bool, whole->spans.count);
    uint32_t *step_plus_one = NEW_ARRAY(whole->arena, uint32_t, whole->spans.count);
    for (uint32_t step = 0; step < linked->steps.count; step++)
        step_plus_one[linked->steps.at[step].span] = step + 1;
    for (uint32_t event = 0; event < whole->events.count; event++) {
        if (!selects_event(chosen, ledger, event))
            continue;
        write_device_event(writer, event);
        if (linked->events[event].launch != NONE)
            launches[linked->events[event].launch] = true;
    }
    for (uint32_t at = 0; at < whole->spans.count; at++)
        if (kept[at])
            write_span(writer, at, linked_step_number(linked, step_plus_one[at] - 1), launches[at]);
    EACH(node, &linked->nodes)
        if (kept[node->span] && node->evidence == EVIDENCE_ARROW)
            write_arrow(writer, "fwdbwd", node - linked->nodes.at + 1, &whole->spans.at[node->forward],
                        place_of(writer, whole->spans.at[node->span].thread), whole->spans.at[node->span].start_ns);
    int64_t from_ns, to_ns;
    kept_times(chosen, ledger, kept, &from_ns, &to_ns);
    write_instants(writer, from_ns, to_ns);
}

void export_chrome(export_target *to, const question *question)
{
    chrome_writer writer = {.to = &to->out, .out = &to->out.text, .question = question};
    text *out = writer.out;
    text_add(out, CHROME_OPENING);
    question_visit(question, NEED_SHAPES | NEED_FRAMES | NEED_METRICS | NEED_MEMORY | NEED_COLLECTIVES, write_process,
                   &writer);
    to->has_spans = writer.has_events;
    require_timeline(question, "a timeline export");
    text_printf(out, "\n], \"baseTimeNanoseconds\": %" PRId64 ", \"deviceProperties\": [", writer.epoch_ns);
    EACH(device, &writer.devices) {
        text_printf(out, "%s{\"id\": %d, \"name\": ", device > writer.devices.at ? ", " : "", device->id);
        add_json_string(out, device->name);
        text_add_char(out, '}');
    }
    text_printf(out, "], \"distributedInfo\": {\"rank\": %" PRId64, writer.rank);
    if (writer.world_size > 0)
        text_printf(out, ", \"world_size\": %" PRId64, writer.world_size);
    text_add(out, "}}\n");
    if (writer.processes > 1)
        table_note(to->notes,
                   "this format holds one rank, so %" PRId64
                   " processes were written as one, each with its own devices; --rank picks one",
                   writer.processes);
}
