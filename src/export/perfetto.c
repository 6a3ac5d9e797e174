/* The `perfetto` export: the timeline as Perfetto's TrackEvent protobuf, whose definitions give the field numbers
 * below. Each process is written as it is visited. Times are Unix times where the trace states its epoch, so ranks line
 * up. */
#include <assert.h>
#include <inttypes.h>
#include <math.h>

#include "analysis/replay/marks.h"
#include "export/exports.h"
#include "export/kept_spans.h"
#include "export/protobuf.h"
#include "link/geometry.h"
#include "views/views.h"

enum { TRACE_PACKET = 1 };
enum {
    PACKET_TIME = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_FLAGS = 13,
    PACKET_TRACK = 60
};
enum { STATE_CLEARED = 1, NEEDS_STATE = 2 };
enum {
    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PARENT = 5,
    TRACK_COUNTER = 8,
    TRACK_CHILD_ORDER = 11,
    TRACK_ORDER = 12,
    EXPLICIT_ORDER = 3
};
enum {
    EVENT_ANNOTATION = 4,
    EVENT_TYPE = 9,
    EVENT_NAME = 10,
    EVENT_TRACK = 11,
    EVENT_VALUE = 44,
    EVENT_FLOW = 47,
    EVENT_FLOW_END = 48
};
enum { SLICE_BEGIN = 1, SLICE_END = 2, COUNTER_SAMPLE = 4 };
enum {
    ANNOTATION_NAME = 1,
    ANNOTATION_TEXT = 17,
    INTERNED_NAMES = 2,
    INTERNED_KEYS = 3,
    INTERNED_TEXTS = 29,
    ENTRY_ID = 1,
    ENTRY_TEXT = 2
};

/* Beyond this many lanes that are all taken, a slice opens one more without looking further. */
enum { MOST_SEARCHED_LANES = 64 };

/* Slices on a track must nest, so those that do not go to a sibling of the same name, which is drawn with it. */
typedef struct {
    uint64_t uuid;
    i64_vec open_ends;
} lane;

typedef struct {
    uint64_t parent;
    const char *name;
    int order;
    bool nests;
    VEC(lane) lanes;
} track;

typedef struct {
    uint64_t uuid; /* of its rank's track */
    int64_t shift_ns;
} written_process;

typedef struct {
    output *to;
    const question *question;
    text packet, event, interned, inner;
    names *names, *keys, *texts;
    uint64_t last_uuid, first_flow;
    bool has_packets;
    VEC(written_process) processes;

    const ledger *ledger; /* of the process in hand */
    arena *arena;         /* lasts as long as that process */
    int64_t shift_ns;
    bool has_spans;
} perfetto_writer;

static void end_packet(perfetto_writer *writer)
{
    if (writer->interned.count)
        proto_message(&writer->packet, PACKET_INTERNED, &writer->interned);
    proto_number(&writer->packet, PACKET_SEQUENCE, 1);
    proto_number(&writer->packet, PACKET_FLAGS, writer->has_packets ? NEEDS_STATE : STATE_CLEARED);
    writer->has_packets = true;
    proto_message(&writer->to->text, TRACE_PACKET, &writer->packet);
    output_flush_if_full(writer->to);
}

static uint64_t describe_track(perfetto_writer *writer, uint64_t parent, const char *name, int order, bool is_counter)
{
    proto_number(&writer->inner, TRACK_UUID, ++writer->last_uuid);
    proto_bytes(&writer->inner, TRACK_NAME, slice_of(name));
    if (parent)
        proto_number(&writer->inner, TRACK_PARENT, parent);
    if (is_counter)
        proto_bytes(&writer->inner, TRACK_COUNTER, slice_of(""));
    proto_number(&writer->inner, TRACK_CHILD_ORDER, EXPLICIT_ORDER);
    proto_number(&writer->inner, TRACK_ORDER, (uint64_t)order);
    proto_message(&writer->packet, PACKET_TRACK, &writer->inner);
    end_packet(writer);
    return writer->last_uuid;
}

static uint64_t interned_id(perfetto_writer *writer, names *pool, unsigned field, const char *string)
{
    size_t known = names_count(pool);
    name_id id = names_add(pool, slice_of(*string ? string : " "));
    if (id == known) {
        proto_number(&writer->inner, ENTRY_ID, id);
        proto_bytes(&writer->inner, ENTRY_TEXT, name_slice(pool, id));
        proto_message(&writer->interned, field, &writer->inner);
    }
    return id;
}

static void annotate(perfetto_writer *writer, const char *key, const char *content)
{
    uint64_t key_id = interned_id(writer, writer->keys, INTERNED_KEYS, key),
             text_id = interned_id(writer, writer->texts, INTERNED_TEXTS, content);
    proto_number(&writer->inner, ANNOTATION_NAME, key_id);
    proto_number(&writer->inner, ANNOTATION_TEXT, text_id);
    proto_message(&writer->event, EVENT_ANNOTATION, &writer->inner);
}

/* Sends the event that has been gathered. */
static void send_event(perfetto_writer *writer, uint64_t uuid, unsigned type, int64_t time_ns)
{
    proto_number(&writer->event, EVENT_TYPE, type);
    proto_number(&writer->event, EVENT_TRACK, uuid);
    proto_number(&writer->packet, PACKET_TIME, (uint64_t)MAX(add_capped(time_ns, writer->shift_ns), 0));
    proto_message(&writer->packet, PACKET_EVENT, &writer->event);
    end_packet(writer);
}

static void end_slices(perfetto_writer *writer, lane *in, int64_t until_ns)
{
    while (in->open_ends.count && vec_last(&in->open_ends) <= until_ns)
        send_event(writer, in->uuid, SLICE_END, in->open_ends.at[--in->open_ends.count]);
}

/* Slices come by start, longer first. Returns the lane, on which the caller then sends the beginning. */
static uint64_t place_slice(perfetto_writer *writer, track *on, int64_t start_ns, int64_t end_ns)
{
    assert(start_ns <= end_ns);
    arena *owner = writer->arena;
    size_t at = 0;
    for (; at < MIN(on->lanes.count, MOST_SEARCHED_LANES); at++) {
        lane *each = &on->lanes.at[at];
        end_slices(writer, each, start_ns);
        if (!each->open_ends.count || (on->nests && end_ns <= vec_last(&each->open_ends)))
            break;
    }
    if (at == MIN(on->lanes.count, MOST_SEARCHED_LANES)) {
        at = on->lanes.count;
        vec_push(owner, &on->lanes, (lane){.uuid = describe_track(writer, on->parent, on->name, on->order, false)});
    }
    vec_push(owner, &on->lanes.at[at].open_ends, end_ns);
    return on->lanes.at[at].uuid;
}

static void begin_slice(perfetto_writer *writer, uint64_t uuid, const char *name, int64_t start_ns)
{
    proto_number(&writer->event, EVENT_NAME, interned_id(writer, writer->names, INTERNED_NAMES, name));
    send_event(writer, uuid, SLICE_BEGIN, start_ns);
}

static void end_track(perfetto_writer *writer, track *on)
{
    EACH(each, &on->lanes)
        end_slices(writer, each, INT64_MAX);
}

static void write_threads(perfetto_writer *writer, uint64_t rank_track, const bool *kept)
{
    const trace *whole = writer->ledger->trace;
    const links *linked = writer->ledger->links;
    /* Each arrow has an id of its own: one id would make a chain, where a graph launch needs a fan. */
    uint32_t *first = NEW_ARRAY(whole->arena, uint32_t, whole->spans.count),
             *next = NEW_ARRAY(whole->arena, uint32_t, whole->events.count);
    for (uint32_t event = 0; event < whole->events.count; event++) {
        uint32_t launch = linked->events[event].launch;
        if (launch != NONE && selects_event(&writer->question->chosen, writer->ledger, event)) {
            next[event] = first[launch];
            first[launch] = event + 1;
        }
    }
    for (uint32_t thread = 0; thread < whole->threads.count; thread++) {
        track on = {.parent = rank_track,
                    .name = arena_printf(whole->arena, "thread %" PRId64, whole->threads.at[thread].tid),
                    .nests = true};
        for (uint32_t position = linked->sorted.thread_start[thread];
             position < linked->sorted.thread_start[thread + 1]; position++) {
            uint32_t at = linked->sorted.order[position];
            const span *one = &whole->spans.at[at];
            if (!kept[at])
                continue;
            writer->has_spans = true;
            uint64_t uuid = place_slice(writer, &on, one->start_ns, one->end_ns);
            if (whole->attributes.at[one->attributes].shapes)
                annotate(writer, "shapes", name_text(whole->names, whole->attributes.at[one->attributes].shapes));
            for (uint32_t event = first[at]; event; event = next[event - 1])
                proto_fixed(&writer->event, EVENT_FLOW, &(uint64_t){writer->first_flow + event});
            begin_slice(writer, uuid, name_text(whole->names, one->name), one->start_ns);
        }
        end_track(writer, &on);
    }
}

typedef struct {
    int32_t id;
    uint64_t uuid;
    track layers;
    ownership owner; /* of the stretch of layers in hand */
    int64_t start_ns, end_ns;
    bool in_stretch;
} device_tracks;

typedef MAP(device_tracks) device_map;

static device_tracks *tracks_of(perfetto_writer *writer, device_map *devices, uint64_t rank_track, int32_t id)
{
    const trace *whole = writer->ledger->trace;
    device_tracks *device = map_row(whole->arena, devices, &id);
    if (!device->uuid) {
        device->uuid = describe_track(
            writer, rank_track, arena_printf(whole->arena, "device %d %s", id, trace_device_name(whole, id)), 1, false);
        device->layers = (track){.parent = device->uuid, .name = "layers"};
    }
    return device;
}

static void end_stretch(perfetto_writer *writer, device_tracks *device, int64_t at_latest_ns)
{
    if (!device->in_stretch)
        return;
    const trace *whole = writer->ledger->trace;
    uint64_t uuid = place_slice(writer, &device->layers, device->start_ns, MIN(device->end_ns, at_latest_ns));
    begin_slice(writer, uuid,
                arena_printf(whole->arena, "%s [%s]", name_text(whole->names, device->owner.module),
                             phase_names[device->owner.phase]),
                device->start_ns);
    device->in_stretch = false;
}

static void annotate_geometry(perfetto_writer *writer, launch_geometry geometry)
{
    dimensions_text spelled;
    if (spell_dimensions(&spelled, geometry.grid))
        annotate(writer, "grid", spelled.text);
    if (spell_dimensions(&spelled, geometry.block))
        annotate(writer, "block", spelled.text);
    if (geometry.registers != UNKNOWN)
        annotate(writer, "registers", as_count((double)geometry.registers).text);
    if (geometry.shared_bytes != UNKNOWN)
        annotate(writer, "shared memory", as_bytes((double)geometry.shared_bytes).text);
    if (!isnan(geometry.occupancy))
        annotate(writer, "occupancy", as_percent(geometry.occupancy).text);
}

static void write_devices(perfetto_writer *writer, uint64_t rank_track, device_map *devices)
{
    const ledger *ledger = writer->ledger;
    const trace *whole = ledger->trace;
    MAP(struct stream_track {
        struct stream_key {
            int64_t device, stream;
        } key;
        track on;
    }) streams = {0};
    for (size_t i = 0; i < whole->events.count; i++) {
        uint32_t at = ledger->order[i];
        const device_event *event = &whole->events.at[at];
        const event_links *found = &ledger->links->events[at];
        if (!selects_event(&writer->question->chosen, ledger, at))
            continue;
        device_tracks *device = tracks_of(writer, devices, rank_track, event->device);
        /* The layers track follows whichever event has the device's time. */
        if (ledger->exposed_ns[at] && (!device->in_stretch || device->owner.module != found->owner.module ||
                                       device->owner.phase != found->owner.phase)) {
            end_stretch(writer, device, event->start_ns);
            *device = (device_tracks){device->id,    device->uuid, device->layers, found->owner, event->start_ns,
                                      event->end_ns, true};
        }
        device->end_ns = ledger->exposed_ns[at] ? MAX(device->end_ns, event->end_ns) : device->end_ns;

        track *on = &map_row(whole->arena, &streams, &((struct stream_key){event->device, event->stream}))->on;
        if (!on->name)
            *on = (track){.parent = device->uuid,
                          .name = arena_printf(whole->arena, "stream %" PRId64, event->stream),
                          .order = 1};
        uint64_t uuid = place_slice(writer, on, event->start_ns, event->end_ns);
        annotate(writer, "op", name_text(whole->names, found->op));
        annotate(writer, "module", name_text(whole->names, found->owner.module));
        annotate(writer, "phase", phase_names[found->owner.phase]);
        annotate_geometry(writer, event_geometry(ledger->links, at));
        if (found->launch != NONE)
            proto_fixed(&writer->event, EVENT_FLOW_END, &(uint64_t){writer->first_flow + at + 1});
        begin_slice(writer, uuid, name_text(whole->names, event->name), event->start_ns);
    }
    EACH(each, &streams)
        end_track(writer, &each->on);
    EACH(device, devices) {
        end_stretch(writer, device, INT64_MAX);
        end_track(writer, &device->layers);
    }
}

static void write_counters(perfetto_writer *writer, uint64_t rank_track, device_map *devices, int64_t from_ns,
                           int64_t to_ns)
{
    trace *whole = writer->ledger->trace;
    uint64_t *uuids = NEW_ARRAY(whole->arena, uint64_t, whole->series.count), memory_uuid = 0;
    EACH(each, &whole->samples) {
        const series *of = &whole->series.at[each->series];
        if (each->time_ns < from_ns || each->time_ns > to_ns)
            continue;
        if (!uuids[each->series])
            uuids[each->series] = describe_track(
                writer, of->device < 0 ? rank_track : tracks_of(writer, devices, rank_track, of->device)->uuid,
                name_text(whole->names, of->key.name), 2, true);
        proto_fixed(&writer->event, EVENT_VALUE, &each->value);
        send_event(writer, uuids[each->series], COUNTER_SAMPLE, each->time_ns);
    }
    settle_allocations(whole);
    EACH(each, &whole->allocations) {
        if (each == whole->allocations.at || each[-1].device != each->device)
            memory_uuid = describe_track(
                writer, each->device < 0 ? rank_track : tracks_of(writer, devices, rank_track, each->device)->uuid,
                "allocated bytes", 2, true);
        if (each->time_ns < from_ns || each->time_ns > to_ns)
            continue;
        proto_fixed(&writer->event, EVENT_VALUE, &(double){(double)each->total_bytes});
        send_event(writer, memory_uuid, COUNTER_SAMPLE, each->time_ns);
    }
}

static void write_process(void *context, const ledger *ledger, int64_t rank)
{
    perfetto_writer *writer = context;
    const trace *whole = ledger->trace;
    int64_t first_ns = trace_first_ns(whole), from_ns, to_ns;
    EACH(each, &whole->samples)
        first_ns = MIN(first_ns, each->time_ns);
    writer->ledger = ledger;
    writer->arena = whole->arena;
    writer->shift_ns = MAX(whole->epoch_ns, -first_ns); /* Perfetto's times cannot be negative */

    uint64_t rank_track =
        describe_track(writer, 0, arena_printf(whole->arena, "rank %" PRId64, rank), (int)rank, false);
    vec_push(writer->question->scratch, &writer->processes, (written_process){rank_track, writer->shift_ns});
    const bool *kept = kept_spans(&writer->question->chosen, ledger);
    device_map devices = {0};
    write_threads(writer, rank_track, kept);
    write_devices(writer, rank_track, &devices);
    kept_times(&writer->question->chosen, ledger, kept, &from_ns, &to_ns);
    write_counters(writer, rank_track, &devices, from_ns, to_ns);
    writer->first_flow += whole->events.count;
}

static void write_mark(perfetto_writer *writer, track *on, const names *pool, const path_mark *mark)
{
    const node_label *label = mark->label;
    const graph_lane *ran_on = &mark->member->graph->lanes.at[label->lane];
    bool is_event = label->role == NODE_EVENT;
    uint64_t uuid = place_slice(writer, on, mark->recorded.start_ns, mark->recorded.end_ns);
    annotate(writer, "critical", resource_names[is_event ? label->kind : RESOURCE_HOST]);
    if (is_event)
        annotate(writer, "module", name_text(pool, label->module));
    if (!is_event || ran_on->device != HOST_DEVICE)
        annotate(writer, is_event ? "stream" : "thread", arena_printf(writer->arena, "%" PRId64, ran_on->id));
    begin_slice(writer, uuid, is_event ? name_text(pool, label->kernel) : "host", mark->recorded.start_ns);
}

/* A path runs through several ranks, so it is known only when all have been read and written. */
static void write_critical_paths(perfetto_writer *writer, unsigned needs, table *notes)
{
    const prediction *made = predict_step(writer->question, needs);
    if (made->refusal) {
        if (made->model)
            table_note(notes, "no critical path is marked, because %s", made->refusal);
        return;
    }
    path_marks marks = mark_critical_paths(made);
    size_t next = 0, written = 0;
    writer->arena = made->arena;
    EACH(one, &made->run->digests) {
        size_t first = next;
        while (next < marks.count && marks.at[next].member->graph == &(*one)->graph)
            next++;
        if (!number_set_has(&writer->question->chosen.ranks, (*one)->header.rank))
            continue;
        assert(written < writer->processes.count && "processes are visited in the order of their digests");
        written_process process = writer->processes.at[written++];
        track on = {.parent = process.uuid, .name = "critical path", .order = -1};
        writer->shift_ns = process.shift_ns;
        for (; first < next; first++)
            write_mark(writer, &on, made->run->names, &marks.at[first]);
        end_track(writer, &on);
    }
}

void export_perfetto(export_target *to, const question *question)
{
    arena *scratch = question->scratch;
    perfetto_writer writer = {.to = &to->out,
                              .question = question,
                              .packet = {.arena = scratch},
                              .event = {.arena = scratch},
                              .interned = {.arena = scratch},
                              .inner = {.arena = scratch},
                              .names = names_new(scratch),
                              .keys = names_new(scratch),
                              .texts = names_new(scratch)};
    /* A path is about whole steps. */
    unsigned path_needs = selects_some_work(&question->chosen) ? 0 : prediction_needs(question) | NEED_GRAPH_TIMES;
    question_visit(question, NEED_SHAPES | NEED_GEOMETRY | NEED_METRICS | NEED_MEMORY | path_needs, write_process,
                   &writer);
    to->has_spans = writer.has_spans;
    require_timeline(question, "a timeline export");
    if (path_needs)
        write_critical_paths(&writer, path_needs, to->notes);
}
