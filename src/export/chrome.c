/* The `chrome` export: JSON in the style of PyTorch's profiler, from any input. opledger reads it back to the same
 * layers, and Perfetto shows every slice of it. It is written as the processes are visited, and never held whole. */
#include <assert.h>
#include <inttypes.h>
#include <math.h>

#include "export/chrome_layout.h"
#include "export/exports.h"
#include "io/rows.h"
#include "link/geometry.h"
#include "semantics/device_task.h"
#include "semantics/host_collective.h"
#include "semantics/shapes.h"
#include "semantics/torch.h"

/* The format has one process, so each further one gets its own pids, devices and ids. */
#define IDS_PER_PROCESS ((int64_t)1 << 40)
enum { PIDS_PER_PROCESS = 1 << 23, FIRST_PID = 1 << 10 };

/* A lane's thread id is made up. Linux's own stay below 2^22, and a viewer keeps 32 bits of each. */
enum { FIRST_LANE_TID = 1 << 30 };

/* Where a slice is drawn. */
typedef struct {
    int64_t pid, tid;
    int64_t own_tid; /* the thread or stream that it ran on */
} track;

typedef struct {
    output *to;
    text *out;
    const question *question;
    int64_t processes, epoch_ns, rank, world_size;
    int64_t moved_processes;  /* those whose times could not be kept in step with the first one's */
    int64_t measured_step_ns; /* the longest that any process states; 0 if the file holds only parts of steps */
    unsigned capture_options;
    profiler_kind profiler;
    bool has_events, has_several_inputs;
    MAP(struct written_device {
        int32_t id;
        const char *name;
        device_properties properties;
    }) devices;

    /* Of the process in hand: */
    const trace *trace;
    const links *links;
    chrome_layout layout;
    int64_t shift_ns, first_id;
    MAP(struct {
        struct lane_key {
            thread_key thread;
            int64_t lane;
        } key;
    }) lanes;
    MAP(struct { int32_t own, written; }) device_ids;
    MAP(int64_t) pids;
} chrome_writer;

static void add_time(text *out, const char *key, int64_t time_ns)
{
    uint64_t size = time_ns < 0 ? -(uint64_t)time_ns : (uint64_t)time_ns;
    text_printf(out, ", \"%s\": %s%" PRIu64 ".%03u", key, time_ns < 0 ? "-" : "", size / 1000, (unsigned)(size % 1000));
}

static void begin_event(chrome_writer *writer, const char *event_phase, const char *category, const char *prefix,
                        const char *name, track place, int64_t time_ns)
{
    output_flush_if_full(writer->to);
    text_printf(writer->out, "%s\n{\"ph\": \"%s\", \"cat\": \"%s\", \"name\": ", writer->has_events ? "," : "",
                event_phase, category);
    writer->has_events = true;
    add_json_string(writer->out, *prefix ? arena_printf(writer->trace->arena, "%s%s", prefix, name) : name);
    text_printf(writer->out, ", \"pid\": %" PRId64 ", \"tid\": %" PRId64, place.pid, place.tid);
    assert(place.tid >= 0 && place.tid <= INT32_MAX && "a viewer keeps 32 bits of a thread's id");
    add_time(writer->out, "ts", add_capped(time_ns, writer->shift_ns));
}

static track track_of(chrome_writer *writer, thread_key thread, uint32_t lane, const char *noun)
{
    if (!lane && thread.tid >= 0 && thread.tid < FIRST_LANE_TID)
        return (track){thread.pid, thread.tid, thread.tid};
    size_t known = writer->lanes.count;
    uint32_t at = map_intern(writer->trace->arena, &writer->lanes, &((struct lane_key){thread, lane}));
    track made = {thread.pid, FIRST_LANE_TID + (int64_t)at, thread.tid};
    if (at == known) {
        begin_event(writer, "M", "__metadata", "", "thread_name", made, writer->layout.first_ns);
        text_printf(writer->out, ", \"args\": {\"name\": \"%s %" PRId64 "%s\"}}", noun, thread.tid,
                    lane ? " (overlapping)" : "");
    }
    return made;
}

static thread_key written_thread(chrome_writer *writer, uint32_t thread)
{
    thread_key place = writer->trace->threads.at[thread];
    /* Small pids are the devices'. */
    if (writer->processes > 1 || place.pid < FIRST_PID)
        place.pid = writer->processes * PIDS_PER_PROCESS + map_intern(writer->trace->arena, &writer->pids, &place.pid);
    return place;
}

static track track_of_span(chrome_writer *writer, uint32_t at)
{
    return track_of(writer, written_thread(writer, writer->trace->spans.at[at].thread), writer->layout.span_lanes[at],
                    "thread");
}

/* Opens the arguments of an event on a host thread. By this one, opledger's reader undoes the move to a lane. */
static void begin_arguments(chrome_writer *writer, track place)
{
    text_add(writer->out, ", \"args\": {");
    if (place.tid != place.own_tid)
        text_printf(writer->out, "\"opledger tid\": %" PRId64, place.own_tid);
}

static void add_key(text *out, const char *key)
{
    text_printf(out, "%s\"%s\": ", vec_last(out) == '{' ? "" : ", ", key);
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
    map_row(owner, &writer->devices, &id)->properties = trace_device_properties(writer->trace, own);
    return map_row(owner, &writer->device_ids, &own)->written = id;
}

static void add_text_argument(chrome_writer *writer, const char *key, name_id content)
{
    if (!content)
        return;
    add_key(writer->out, key);
    add_json_string(writer->out, name_text(writer->trace->names, content));
}

/* Writes tensors that are spelled as in semantics/shapes.h as an array of arrays. */
static void add_sizes(text *out, slice tensors)
{
    text_add_char(out, '[');
    for (slice sizes, type; shapes_next(&tensors, &type, &sizes);) {
        text_add(out, vec_last(out) == '[' ? "[" : ", [");
        for (slice size; slice_split(&sizes, ',', &size);) {
            int64_t number;
            if (parse_integer(slice_trim(size), &number))
                text_printf(out, "%s%" PRId64, vec_last(out) == '[' ? "" : ", ", number);
        }
        text_add_char(out, ']');
    }
    text_add_char(out, ']');
}

static void add_shapes(chrome_writer *writer, const attributes *set)
{
    text *out = writer->out;
    arena *owner = writer->trace->arena;
    if (set->strides) {
        add_key(out, "Input Strides");
        add_sizes(out, name_slice(writer->trace->names, set->strides));
    }
    add_key(out, "Input Dims");
    add_sizes(out, name_slice(writer->trace->names, set->shapes));
    text_add(out, ", \"Input type\": [");
    for (slice rest = name_slice(writer->trace->names, set->shapes), sizes, type; shapes_next(&rest, &type, &sizes);) {
        text_add(out, vec_last(out) == '[' ? "" : ", ");
        add_json_string(out, arena_copy(owner, type.at, type.length));
    }
    text_add(out, "], \"Concrete Inputs\": [");
    for (slice rest = name_slice(writer->trace->names, set->values), one;
         rest.length && slice_split(&rest, ';', &one);) {
        text_add(out, vec_last(out) == '[' ? "" : ", ");
        add_json_string(out, arena_copy(owner, one.at, one.length));
    }
    text_add_char(out, ']');
}

static void add_attributes(chrome_writer *writer, uint32_t at)
{
    const attributes *set = &writer->trace->attributes.at[at];
    if (set->shapes)
        add_shapes(writer, set);
    add_text_argument(writer, "opledger op", set->op);
    add_text_argument(writer, "opledger module", set->module);
    add_text_argument(writer, "opledger phase", set->phase);
    add_text_argument(writer, "opledger class", set->work_class);
    add_text_argument(writer, "Collective name", set->collective);
    add_text_argument(writer, "Process Group Name", set->group);
    add_text_argument(writer, "Process Group Description", set->group_description);
    add_text_argument(writer, "Process Group Ranks", set->members);
    add_text_argument(writer, "Group size", set->group_size);
    add_text_argument(writer, "Seq", set->sequence);
    add_text_argument(writer, "Dst Rank", set->partner);
    add_text_argument(writer, "In msg nelems", set->bytes);
    if (set->bytes)
        text_add(writer->out, ", \"dtype\": \"Byte\"");
}

static void begin_span(chrome_writer *writer, const span *one, track place, const char *category, const char *prefix,
                       const char *name)
{
    begin_event(writer, "X", category, prefix, name, place, one->start_ns);
    add_time(writer->out, "dur", one->end_ns - one->start_ns);
    begin_arguments(writer, place);
}

static void write_op(chrome_writer *writer, const span *op, track place, const char *name)
{
    /* A recorder's backward op is known by a flag, and Kineto's by its wrapper. */
    for (int is_wrapper = op->origin == OP_IS_BACKWARD; is_wrapper >= 0; is_wrapper--) {
        begin_span(writer, op, place, "cpu_op", is_wrapper ? TORCH_NODE_WRAPPER : "", name);
        if (op->sequence) {
            add_key(writer->out, "Sequence number");
            text_printf(writer->out, "%" PRId64,
                        add_capped(trace_link_number(writer->trace, op->sequence), writer->first_id));
        }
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
    if (one->origin == SPAN_IS_ASYNCHRONOUS && is_host_collective(name_slice(linked->trace->names, one->name)))
        return false;
    bool could_be = one->kind == SPAN_MODULE ||
                    (one->kind == SPAN_RANGE && linked->scopes == SCOPES_RANGES &&
                     !(linked->traits[one->name] & (TRAIT_PROFILER_STEP | TRAIT_NCCL_RANGE | TRAIT_SERVER_STEP)));
    return could_be && span_surroundings(linked, at)->path == outer_path;
}

/* `has_id` is for a span that something else refers to: a launch, or a call that a stated wait names. */
static void write_span(chrome_writer *writer, uint32_t at, int64_t step_number, bool has_id)
{
    const span *one = &writer->trace->spans.at[at];
    const char *name = name_text(writer->trace->names, one->name);
    track place = track_of_span(writer, at);
    if (one->kind == SPAN_OP)
        write_op(writer, one, place, name);
    if (step_number != UNKNOWN && !(writer->links->traits[one->name] & (TRAIT_PROFILER_STEP | TRAIT_SERVER_STEP))) {
        begin_span(writer, one, place, "user_annotation", TORCH_STEP_PREFIX,
                   arena_printf(writer->trace->arena, "%" PRId64, step_number));
        add_text_argument(writer, "range", one->name);
        text_add(writer->out, "}}");
    } else if (one->kind < SPAN_FRAME && !would_become_scope(writer->links, at)) {
        begin_span(writer, one, place,
                   one->kind == SPAN_MODULE  ? "python_function"
                   : one->kind == SPAN_RANGE ? "user_annotation"
                                             : "request",
                   one->kind == SPAN_MODULE ? TORCH_MODULE_FRAME : "", name);
        add_attributes(writer, one->attributes);
        text_add(writer->out, "}}");
    }
    if (one->kind == SPAN_CALL || has_id) { /* on Ascend an op is its own launch */
        begin_span(writer, one, place, "cuda_runtime", "", name);
        add_key(writer->out, "correlation");
        text_printf(writer->out, "%" PRId64 "}}", has_id ? writer->first_id + at + 1 : 0);
    }
}

static void write_arrow_end(chrome_writer *writer, const char *event_phase, const char *category, int64_t id,
                            track place, int64_t time_ns)
{
    begin_event(writer, event_phase, category, "", category, place, time_ns);
    text_printf(writer->out, ", \"id\": %" PRId64 "%s", writer->first_id + id,
                *event_phase == 'f' ? ", \"bp\": \"e\"" : "");
    if (place.tid != place.own_tid) {
        begin_arguments(writer, place);
        text_add_char(writer->out, '}');
    }
    text_add_char(writer->out, '}');
}

static void write_arrow(chrome_writer *writer, const char *category, int64_t id, uint32_t from_span, track to,
                        int64_t to_ns)
{
    write_arrow_end(writer, "s", category, id, track_of_span(writer, from_span),
                    writer->trace->spans.at[from_span].start_ns);
    write_arrow_end(writer, "f", category, id, to, to_ns);
}

static void add_geometry(text *out, launch_geometry geometry)
{
    dimensions_text spelled;
    if (spell_dimensions(&spelled, geometry.grid))
        text_printf(out, ", \"grid\": [%s]", spelled.text);
    if (spell_dimensions(&spelled, geometry.block))
        text_printf(out, ", \"block\": [%s]", spelled.text);
    if (geometry.registers != UNKNOWN)
        text_printf(out, ", \"registers per thread\": %" PRId64, geometry.registers);
    if (geometry.shared_bytes != UNKNOWN)
        text_printf(out, ", \"shared memory\": %" PRId64, geometry.shared_bytes);
    if (!isnan(geometry.occupancy))
        text_printf(out, ", \"est. achieved occupancy %%\": %.0f", 100 * geometry.occupancy);
}

static void write_device_event(chrome_writer *writer, uint32_t at)
{
    const device_event *event = &writer->trace->events.at[at];
    uint32_t launch = writer->links->events[at].launch;
    /* An event with no id at all could be paired with a launch by order, so an unlinked one gets an id of its own. */
    int64_t id = launch == NONE ? (int64_t)writer->trace->spans.count + at + 1 : (int64_t)launch + 1;
    track place = track_of(writer, (thread_key){device_of(writer, event->device), event->stream},
                           writer->layout.event_lanes[at], "stream");
    begin_event(writer, "X",
                event->kind != KIND_COPY        ? "kernel"
                : event->direction == COPY_FILL ? "gpu_memset"
                                                : "gpu_memcpy",
                "", name_text(writer->trace->names, event->name), place, event->start_ns);
    add_time(writer->out, "dur", event->end_ns - event->start_ns);
    text_printf(writer->out, ", \"args\": {\"device\": %" PRId64 ", \"stream\": %" PRId64 ", \"correlation\": %" PRId64,
                place.pid, event->stream, writer->first_id + id);
    if (event->bytes != UNKNOWN)
        text_printf(writer->out, ", \"bytes\": %" PRId64, event->bytes);
    if (event->host_memory && event->host_memory != host_memory_in(name_slice(writer->trace->names, event->name)))
        text_printf(writer->out, ", \"%s kind\": \"%s\"", event->direction == COPY_D2H ? "dst" : "src",
                    host_memory_names[event->host_memory]);
    add_attributes(writer, event->attributes);
    /* The spans around a replay's launch do not show what its graph's capture told, so that is stated. */
    if (event_capture(writer->links, at) != NONE) {
        const event_links *found = &writer->links->events[at];
        add_text_argument(writer, "opledger op", event_captured_op(writer->links, at) == NONE ? 0 : found->op);
        add_text_argument(writer, "opledger module", found->owner.module);
        text_printf(writer->out, ", \"opledger phase\": \"%s\"", phase_names[found->owner.phase]);
    }
    add_geometry(writer->out, event_geometry(writer->links, at));
    text_add(writer->out, "}}");
    if (launch != NONE)
        write_arrow(writer, "ac2g", at + 1, launch, place, event->start_ns);
}

/* Each is an instant at the start of its call, where it cannot cross another slice. */
static void write_waits(chrome_writer *writer, bool *has_id)
{
    const trace *whole = writer->trace;
    MAP(struct {
        link_id correlation;
        uint32_t span;
    }) calls = {0};
    for (uint32_t at = 0; whole->waits.count && at < whole->spans.count; at++)
        if (writer->layout.kept[at] && whole->spans.at[at].kind == SPAN_CALL && whole->spans.at[at].correlation)
            map_row(whole->arena, &calls, &whole->spans.at[at].correlation)->span = at;
    EACH(wait, &whole->waits) {
        uint32_t known = map_find(&calls, &wait->call), record = map_find(&calls, &wait->event_call);
        if (known == NONE)
            continue;
        uint32_t call = calls.at[known].span;
        int64_t start_ns = whole->spans.at[call].start_ns;
        begin_span(writer, &(span){.start_ns = start_ns, .end_ns = start_ns}, track_of_span(writer, call), "cuda_sync",
                   "", kineto_wait_name(wait->kind));
        add_key(writer->out, "correlation");
        text_printf(writer->out, "%" PRId64 ", \"device\": %d, \"stream\": %" PRId64, writer->first_id + call + 1,
                    device_of(writer, wait->device), MAX(wait->stream, -1));
        has_id[call] = true;
        if (record != NONE) {
            text_printf(writer->out,
                        ", \"wait_on_stream\": %" PRId64 ", \"wait_on_cuda_event_record_corr_id\": %" PRId64,
                        MAX(wait->event_stream, -1), writer->first_id + calls.at[record].span + 1);
            has_id[calls.at[record].span] = true;
        }
        text_add(writer->out, "}}");
    }
}

static void write_overheads(chrome_writer *writer)
{
    const trace *whole = writer->trace;
    EACH(each, &whole->overheads) {
        if (!layout_includes(&writer->layout, each->start_ns, each->end_ns))
            continue;
        /* As in Kineto's own files, they belong to no process. */
        track place = track_of(writer, (thread_key){-writer->processes, 0},
                               writer->layout.overhead_lanes[each - whole->overheads.at], "overhead");
        begin_span(writer, &(span){.start_ns = each->start_ns, .end_ns = each->end_ns}, place, "overhead", "",
                   name_text(whole->names, each->name));
        text_add(writer->out, "}}");
    }
}

static void write_frames_and_instants(chrome_writer *writer)
{
    const chrome_layout *layout = &writer->layout;
    const trace *whole = writer->trace;
    EACH(frame, &whole->frames) {
        /* Read back, a borrowed frame would pass for one that was recorded and slowed its step. */
        if (whole->has_borrowed_frames || !layout_includes(layout, frame->start_ns, frame->end_ns))
            continue;
        track place = track_of(writer, written_thread(writer, frame->thread),
                               layout->frame_lanes[frame - whole->frames.at], "thread");
        begin_span(writer, frame, place, "python_function", "", name_text(whole->names, frame->name));
        text_add(writer->out, "}}");
    }
    EACH(each, &whole->samples) {
        const series *of = &whole->series.at[each->series];
        if (!layout_includes(layout, each->time_ns, each->time_ns))
            continue;
        begin_event(writer, "C", "counter", "", name_text(whole->names, of->key.name),
                    (track){.pid = of->device < 0 ? -1 : device_of(writer, of->device)}, each->time_ns);
        text_add(writer->out, ", \"args\": {\"value\": ");
        add_real(writer->out, each->value);
        text_add(writer->out, "}}");
    }
    EACH(each, &whole->allocations) {
        if (!layout_includes(layout, each->time_ns, each->time_ns) || !whole->threads.count)
            continue;
        track place = track_of(writer, written_thread(writer, each->thread == NONE ? 0 : each->thread), 0, "thread");
        begin_event(writer, "i", "cpu_instant_event", "", "[memory]", place, each->time_ns);
        text_add(writer->out, ", \"s\": \"t\"");
        begin_arguments(writer, place);
        add_key(writer->out, "Bytes");
        text_printf(writer->out, "%" PRId64 ", \"Addr\": %" PRId64 ", \"Device Type\": %d, \"Device Id\": %d",
                    each->bytes, (int64_t)each->address, each->device >= 0,
                    each->device < 0 ? -1 : device_of(writer, each->device));
        if (each->total_bytes != UNKNOWN)
            text_printf(writer->out, ", \"Total Allocated\": %" PRId64, each->total_bytes);
        text_add(writer->out, "}}");
    }
}

/* The first process that has anything to write sets the file's base time, and the others keep in step with it. */
static void set_clock(chrome_writer *writer)
{
    int64_t epoch_ns = writer->trace->epoch_ns;
    if (!writer->has_events)
        writer->epoch_ns =
            add_capped(epoch_ns, -further_shift_ns(&writer->layout, 0, writer->has_several_inputs && epoch_ns));
    writer->shift_ns = add_capped(epoch_ns, -writer->epoch_ns);
    int64_t further_ns = writer->has_events ? further_shift_ns(&writer->layout, writer->shift_ns, false) : 0;
    writer->shift_ns = add_capped(writer->shift_ns, further_ns);
    writer->moved_processes += further_ns != 0;
}

static void write_process(void *context, const ledger *ledger, int64_t rank)
{
    chrome_writer *writer = context;
    const trace *whole = writer->trace = ledger->trace;
    const links *linked = writer->links = ledger->links;
    const selection *chosen = &writer->question->chosen;
    if (!writer->processes) {
        writer->rank = rank;
        writer->world_size = whole->world_size;
        writer->profiler = whole->profiler;
    }
    writer->capture_options |= whole->capture_options;
    if (!selects_some_work(chosen) && !linked->has_window)
        writer->measured_step_ns = MAX(writer->measured_step_ns, whole->measured_step_ns);
    writer->first_id = writer->processes++ * IDS_PER_PROCESS;
    writer->layout = lay_out_process(chosen, ledger);
    set_clock(writer);
    map_clear(&writer->device_ids);
    memset(&writer->pids, 0, sizeof writer->pids);
    memset(&writer->lanes, 0, sizeof writer->lanes);

    const bool *kept = writer->layout.kept;
    bool *has_id = NEW_ARRAY(whole->arena, bool, whole->spans.count);
    uint32_t *step_plus_one = NEW_ARRAY(whole->arena, uint32_t, whole->spans.count);
    for (uint32_t step = 0; step < linked->steps.count; step++)
        step_plus_one[linked->steps.at[step].span] = step + 1;
    for (uint32_t event = 0; event < whole->events.count; event++) {
        if (!selects_event(chosen, ledger, event))
            continue;
        write_device_event(writer, event);
        if (linked->events[event].launch != NONE)
            has_id[linked->events[event].launch] = true;
    }
    write_waits(writer, has_id);
    /* A launch with an id and no kernel is how a reader learns that kernels were lost. */
    for (uint32_t at = 0; !linked->has_window && at < whole->spans.count; at++)
        has_id[at] |= span_call_kind(linked, at) == CALL_KERNEL_LAUNCH && whole->spans.at[at].correlation &&
                      !selects_some_work(chosen);
    for (uint32_t at = 0; at < whole->spans.count; at++)
        if (kept[at])
            write_span(writer, at, linked_step_number(linked, step_plus_one[at] - 1), has_id[at]);
    EACH(node, &linked->nodes)
        if (kept[node->span] && node->evidence == EVIDENCE_ARROW)
            write_arrow(writer, "fwdbwd", node - linked->nodes.at + 1, node->forward, track_of_span(writer, node->span),
                        whole->spans.at[node->span].start_ns);
    write_frames_and_instants(writer);
    write_overheads(writer);
}

/* By these, a reader of the export can still tell what the profiler added to a step. */
static void write_capture_facts(const chrome_writer *writer)
{
    if (writer->profiler != PROFILER_KINETO)
        text_printf(writer->out, ", \"opledger_profiler\": \"%s\"", profiler_keys[writer->profiler]);
    if (writer->capture_options & CAPTURED_SHAPES)
        text_add(writer->out, ", \"record_shapes\": 1");
    if (writer->capture_options & CAPTURED_STACKS)
        text_add(writer->out, ", \"with_stack\": 1");
    if (writer->capture_options & CAPTURED_MEMORY)
        text_add(writer->out, ", \"profile_memory\": 1");
    if (writer->measured_step_ns)
        text_printf(writer->out, ", \"opledger_step_ns\": %" PRId64, writer->measured_step_ns);
}

void export_chrome(export_target *to, const question *question)
{
    chrome_writer writer = {
        .to = &to->out, .out = &to->out.text, .question = question, .has_several_inputs = to->has_several_inputs};
    text *out = writer.out;
    text_add(out, CHROME_OPENING);
    question_visit(question,
                   NEED_SHAPES | NEED_FRAMES | NEED_METRICS | NEED_MEMORY | NEED_COLLECTIVES | NEED_WAITS |
                       NEED_GEOMETRY,
                   write_process, &writer);
    to->has_spans = writer.has_events;
    require_timeline(question, "a timeline export");
    text_printf(out, "\n], \"baseTimeNanoseconds\": %" PRId64 ", \"deviceProperties\": [", writer.epoch_ns);
    EACH(device, &writer.devices) {
        text_printf(out, "%s{\"id\": %d, \"name\": ", device > writer.devices.at ? ", " : "", device->id);
        add_json_string(out, device->name);
        const device_properties *known = &device->properties;
        if (known->processors)
            text_printf(out,
                        ", \"totalGlobalMem\": %" PRId64 ", \"numSms\": %d, \"computeMajor\": %d, \"computeMinor\": %d",
                        known->memory_bytes, known->processors, known->capability / 10, known->capability % 10);
        text_add_char(out, '}');
    }
    text_printf(out, "], \"distributedInfo\": {\"rank\": %" PRId64, writer.rank);
    if (writer.world_size > 0)
        text_printf(out, ", \"world_size\": %" PRId64, writer.world_size);
    text_add_char(out, '}');
    write_capture_facts(&writer);
    text_add(out, "}\n");
    if (writer.processes > 1)
        table_note(to->notes,
                   "this format holds one rank, so %" PRId64
                   " processes were written as one, each with its own devices; --rank picks one",
                   writer.processes);
    if (writer.moved_processes)
        table_note(to->notes,
                   "the times of %" PRId64
                   " of the processes would be negative or too large for a viewer, so they were "
                   "moved by whole days and do not line up with the first; --to perfetto keeps them",
                   writer.moved_processes);
}
