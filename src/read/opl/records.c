/* Plays one thread's records. A begin opens a span, the details that follow belong to the innermost open one, and an
 * end closes it. */
#include <assert.h>
#include <inttypes.h>

#include "base/number.h"
#include "read/json_shapes.h"
#include "read/opl/traced.h"
#include "semantics/nvtx_label.h"
#include "semantics/torch.h"

/* Beyond this a span's shapes or attributes stop growing, which keeps many small additions linear. */
enum { LONGEST_DETAIL = 16 << 10 };

static bool is_ours(const player *state, const played_thread *thread)
{
    return thread->epoch >= state->status.first_epoch && thread->epoch < state->status.end_epoch;
}

static void begin_span(player *state, played_thread *thread, record_type type, uint32_t name)
{
    static const span_kind kinds[] = {
        [RECORD_MODULE] = SPAN_MODULE, [RECORD_OP] = SPAN_OP,           [RECORD_RANGE] = SPAN_RANGE,
        [RECORD_STEP] = SPAN_STEP,     [RECORD_REQUEST] = SPAN_REQUEST, [RECORD_LAUNCH] = SPAN_CALL};
    open_span opened = {.span = NONE, .first_count = (uint32_t)thread->counts.count};
    int64_t time_ns = clock_time_ns(&state->clock, thread->tick);
    if (is_ours(state, thread))
        opened.span = trace_add_span(state->trace, (span){.start_ns = time_ns,
                                                          .end_ns = time_ns,
                                                          .name = played_name(state, name),
                                                          .thread = thread->thread,
                                                          .kind = kinds[type],
                                                          .origin = type == RECORD_MODULE ? MODULE_FROM_RECORDER : 0});
    vec_push(state->trace->arena, &thread->open, opened);
}

/* Two captures can ask for the same counter. The span keeps only its last reading. */
static void keep_counts(player *state, const played_thread *thread, const open_span *closed)
{
    trace *whole = state->trace;
    size_t first_row = whole->counts.count;
    for (size_t at = closed->first_count; at < thread->counts.count; at++) {
        span_count reading = thread->counts.at[at];
        vec_extend(whole->arena, &state->count_rows_plus_one, (size_t)reading.name + 1);
        uint32_t *row_plus_one = &state->count_rows_plus_one.at[reading.name];
        if (*row_plus_one <= first_row) {
            vec_push(whole->arena, &whole->counts, reading);
            *row_plus_one = (uint32_t)whole->counts.count;
        }
        whole->counts.at[*row_plus_one - 1] = reading;
    }
}

static void end_span(player *state, played_thread *thread, int64_t time_ns)
{
    trace *whole = state->trace;
    assert(thread->open.count > 0);
    const open_span *closed = &thread->open.at[--thread->open.count];
    if (closed->span != NONE) {
        span *ended = &whole->spans.at[closed->span];
        ended->end_ns = MAX(time_ns, ended->start_ns);
        if (memcmp(&closed->set, &(attributes){0}, sizeof closed->set) != 0)
            ended->attributes = trace_attributes(whole, &closed->set);
        keep_counts(state, thread, closed);
    }
    thread->counts.count = closed->first_count;
}

void close_open_spans_at(player *state, int64_t time_ns)
{
    EACH(thread, &state->threads) {
        while (thread->open.count) {
            if (vec_last(&thread->open).span != NONE)
                trace_note(state->trace, ANOMALY_OPEN_RANGE);
            end_span(state, thread, MAX(time_ns, clock_time_ns(&state->clock, thread->tick)));
        }
        thread->is_synced = false;
    }
}

static void take_sync(player *state, played_thread *thread, slice payload)
{
    sync_record sync;
    memcpy(&sync, payload.at, sizeof sync);
    for (; sync.lost_ends && thread->open.count; sync.lost_ends--)
        end_span(state, thread, clock_time_ns(&state->clock, thread->tick));
    thread->tick = sync.tick;
    thread->epoch = sync.epoch;
    thread->thread = trace_thread(state->trace, state->status.pid, sync.tid);
    thread->is_synced = true;
}

static slice first_text(slice bytes)
{
    return (slice){bytes.at, strnlen(bytes.at, bytes.length)};
}

/* Starts the scratch text as a list that goes on from `so_far`. False if that is long enough. */
static bool continue_list(player *state, name_id so_far)
{
    state->scratch.count = 0;
    text_add_slice(&state->scratch, name_slice(state->trace->names, so_far));
    text_add(&state->scratch, so_far ? ", " : "");
    return state->scratch.count < LONGEST_DETAIL;
}

static void take_tensor(player *state, open_span *open, slice payload)
{
    size_t dimensions = load_u32(payload.at), sizes_end = sizeof(uint32_t) + dimensions * sizeof(int64_t);
    if (!(state->trace->needs & NEED_SHAPES) || sizes_end > payload.length || !continue_list(state, open->set.shapes))
        return;
    text_add_slice(&state->scratch, first_text(slice_from(payload, sizes_end)));
    text_add_char(&state->scratch, '[');
    for (size_t i = 0; i < dimensions; i++)
        text_printf(&state->scratch, "%s%" PRId64, i ? ", " : "",
                    (int64_t)load_u64(payload.at + sizeof(uint32_t) + i * sizeof(int64_t)));
    text_add_char(&state->scratch, ']');
    open->set.shapes = trace_name(state->trace, text_slice(&state->scratch));
}

static void take_attribute(player *state, open_span *open, slice payload)
{
    slice key = first_text(payload), content = first_text(slice_from(payload, MIN(key.length + 1, payload.length)));
    if (!(state->trace->needs & NEED_SHAPES))
        return;
    if (slice_is(key, "device") || slice_is(key, "hash")) {
        *(slice_is(key, "hash") ? &open->set.hash : &open->set.place) = trace_name(state->trace, content);
    } else if (continue_list(state, open->set.notes)) {
        text_printf(&state->scratch, "%.*s=%.*s", (int)key.length, key.at, (int)content.length, content.at);
        open->set.notes = trace_name(state->trace, text_slice(&state->scratch));
    }
}

static void take_count(player *state, played_thread *thread, const open_span *open, slice payload)
{
    enum { NAME_AT = 8, TEXT_AT = 12 };
    uint32_t id = load_u32(payload.at + NAME_AT);
    span_count added = {.span = open->span,
                        .amount = (int64_t)load_u64(payload.at),
                        .name = id ? played_name(state, id)
                                   : trace_name(state->trace, first_text(slice_from(payload, TEXT_AT)))};
    vec_push(state->trace->arena, &thread->counts, added);
}

static uint32_t request_of(player *state, uint64_t id)
{
    uint32_t at = map_intern(state->trace->arena, &state->requests, &id);
    vec_extend(state->trace->arena, &state->trace->requests, (size_t)at + 1);
    return at;
}

/* A range that carries PyTorch's NVTX label is the op that it names. Any other keeps the kind that it was given. */
static void take_text_name(player *state, open_span *open, slice whole)
{
    span *named = &state->trace->spans.at[open->span];
    nvtx_label label = named->kind == SPAN_RANGE ? nvtx_parse_label(whole) : (nvtx_label){whole, {0}, UNKNOWN};
    named->name = trace_name(state->trace, label.name);
    bool is_from_torch = label.name.length < whole.length || nvtx_is_aten_op(whole);
    if (named->kind != SPAN_RANGE || !is_from_torch || torch_traits(label.name) & TRAITS_OF_RANGES ||
        (label.sequence == UNKNOWN && !nvtx_is_named_like_op(label.name)))
        return;
    named->kind = SPAN_OP;
    state->trace->capture_options |= label.sizes.at ? CAPTURED_SHAPES : 0;
    if (label.sequence >= 0)
        named->sequence = trace_link(state->trace, label.sequence);
    if (label.sizes.at && state->trace->needs & (NEED_SHAPES | NEED_COSTS)) {
        state->scratch.count = 0;
        shapes_add_json(&state->scratch, json_document(label.sizes), (json_token){0});
        open->set.shapes = trace_name(state->trace, text_slice(&state->scratch));
    }
}

static void take_detail(player *state, played_thread *thread, record_type type, slice payload)
{
    trace *whole = state->trace;
    open_span *open = &vec_last(&thread->open);
    span *about = &whole->spans.at[open->span];
    uint64_t id = payload.length >= sizeof id ? load_u64(payload.at) : 0;
    if (type == RECORD_TEXT_NAME) {
        take_text_name(state, open, first_text(payload));
    } else if (type == RECORD_TENSOR) {
        take_tensor(state, open, payload);
    } else if (type == RECORD_ATTRIBUTE) {
        take_attribute(state, open, payload);
    } else if (type == RECORD_COUNT) {
        take_count(state, thread, open, payload);
    } else if (type == RECORD_IN_REQUEST) {
        request_part part = {request_of(state, id), open->span};
        vec_push(whole->arena, &whole->request_parts, part);
    } else if (type == RECORD_LAUNCH_ID) {
        map_row(whole->arena, &state->launches, &id)->span = open->span;
    } else if ((type == RECORD_FORWARD || type == RECORD_BACKWARD) && about->kind == SPAN_OP) {
        about->link = id ? trace_link(whole, (int64_t)(id & INT64_MAX)) : 0;
        about->origin = type == RECORD_BACKWARD ? OP_IS_BACKWARD : 0;
    }
}

static void take_lone_record(player *state, const played_thread *thread, record_type type, slice payload)
{
    trace *whole = state->trace;
    if (type == RECORD_MEMORY && whole->needs & NEED_MEMORY) {
        memory_record change;
        memcpy(&change, payload.at, sizeof change);
        trace_add_allocation(whole, (allocation){clock_time_ns(&state->clock, thread->tick), change.address,
                                                 change.bytes, UNKNOWN, thread->thread, MAX(change.device, -1)});
    } else if (type == RECORD_GRAPH_NODE) {
        take_graph_node(state, thread, payload);
    } else if (type == RECORD_LOOSE_RANGE) { /* on a track of its own, since it need not nest */
        span range = {.start_ns = (int64_t)load_u64(payload.at),
                      .end_ns = (int64_t)load_u64(payload.at + 8),
                      .kind = SPAN_RANGE,
                      .name = trace_name(whole, first_text(slice_from(payload, 16)))};
        range.thread = trace_thread(whole, state->status.pid, 0);
        trace_add_span(whole, range);
    }
}

static bool take_sized(player *state, played_thread *thread, record_type type, slice payload)
{
    static const uint8_t fixed_bytes[TYPE_MASK + 1] = {[RECORD_SYNC] = sizeof(sync_record),
                                                       [RECORD_IN_REQUEST] = 8,
                                                       [RECORD_REQUEST_DONE] = 8,
                                                       [RECORD_TENSOR] = 4,
                                                       [RECORD_COUNT] = 12,
                                                       [RECORD_LAUNCH_ID] = 8,
                                                       [RECORD_MEMORY] = sizeof(memory_record),
                                                       [RECORD_LOOSE_RANGE] = 16,
                                                       [RECORD_GRAPH_NODE] = sizeof(node_record)};
    if (payload.length < fixed_bytes[type])
        return false;
    if (type == RECORD_SYNC) {
        take_sync(state, thread, payload);
    } else if (type == RECORD_REQUEST_DONE) { /* it can be read before the request's beginning, on another thread */
        map_intern(state->trace->arena, &state->done_requests, &((uint64_t){load_u64(payload.at)}));
    } else if (type == RECORD_MEMORY || type == RECORD_LOOSE_RANGE || type == RECORD_GRAPH_NODE) {
        if (thread->is_synced && is_ours(state, thread))
            take_lone_record(state, thread, type, payload);
    } else if (thread->open.count && vec_last(&thread->open).span != NONE) {
        take_detail(state, thread, type, payload);
    }
    return true;
}

bool play_records(player *state, uint32_t serial, slice records)
{
    played_thread *thread = map_row(state->trace->arena, &state->threads, &serial);
    while (records.length >= sizeof(uint32_t)) {
        uint32_t word = load_u32(records.at), type = word & TYPE_MASK, rest = word >> TYPE_BITS;
        size_t length = (type <= RECORD_LAUNCH ? 1 : type >= RECORD_SYNC ? (size_t)rest : 0) * sizeof word;
        if (length > records.length - sizeof word)
            return false;
        slice payload = {records.at + sizeof word, length};
        records = slice_from(records, sizeof word + length);
        if (type >= RECORD_SYNC) {
            if (!take_sized(state, thread, type, payload))
                return false;
        } else if (thread->is_synced) { /* what comes before the first sync is older than the capture */
            thread->tick += rest;
            if (type <= RECORD_LAUNCH)
                begin_span(state, thread, type, load_u32(payload.at));
            else if (type == RECORD_END && thread->open.count)
                end_span(state, thread, clock_time_ns(&state->clock, thread->tick));
        }
    }
    return !records.length;
}
