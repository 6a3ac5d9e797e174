/* A recording's chunks. The last status tells how to read the rest, so they are walked twice. */
#include <inttypes.h>

#include "base/number.h"
#include "read/opl/player.h"

typedef struct {
    chunk_header header;
    slice payload;
    bool follows_damage;
} chunk;

typedef VEC(chunk) chunk_list;

bool recording_recognise(source *input)
{
    return slice_starts(source_head(input), RECORDING_MAGIC);
}

/* Every sound chunk. After damage it searches for the next one, byte by byte. */
static chunk_list read_chunks(reading *job, arena *owner, trace *whole)
{
    chunk_list chunks = {0};
    text window = {.arena = owner};
    vec_reserve(owner, &window, 4 * LONGEST_CHUNK);
    int64_t offset = sizeof(recording_header);
    bool in_damage = false;
    for (size_t at = 0;;) {
        chunk_header header = {0};
        window.count -= at;
        memmove(window.at, window.at + at, window.count);
        window.count += source_read(job->input, window.at + window.count, 4 * LONGEST_CHUNK - window.count);
        if (!window.count)
            return chunks;
        at = 0;
        /* A chunk that starts before this is all in the window, unless the file ends in it. */
        size_t safe_end =
            window.count < 4 * LONGEST_CHUNK ? window.count : window.count - sizeof header - LONGEST_CHUNK + 1;
        while (at < safe_end) {
            size_t left = window.count - at, step = 1;
            memcpy(&header, window.at + at, MIN(left, sizeof header));
            bool is_plausible = left >= sizeof header && header.magic == CHUNK_MAGIC && header.length <= LONGEST_CHUNK;
            bool is_whole = is_plausible && header.length <= left - sizeof header;
            if (is_whole && chunk_checksum(&header, window.at + at + sizeof header) == header.checksum) {
                slice payload = {arena_copy(owner, window.at + at + sizeof header, header.length), header.length};
                vec_push(owner, &chunks, (chunk){header, payload, in_damage});
                in_damage = false;
                step = sizeof header + header.length;
            } else if (!in_damage) {
                in_damage = true;
                if (left >= sizeof header && (is_whole || !is_plausible ||
                                              memmem(window.at + at + 1, left - 1, &header.magic, sizeof header.magic)))
                    trace_note_at(whole, ANOMALY_BAD_CHUNK, 0, 1, offset);
            }
            step = is_whole && in_damage ? sizeof header + header.length : step;
            at += step;
            offset += (int64_t)step;
        }
    }
}

static void add_names(player *state, uint32_t first, slice texts)
{
    /* Ids are dense, so a large jump can only be damage. */
    if (first > state->names.count + LONGEST_CHUNK)
        return;
    for (slice one; texts.length && slice_split(&texts, '\0', &one); first++) {
        vec_extend(state->trace->arena, &state->names, (size_t)first + 1);
        state->names.at[first] = trace_name(state->trace, one);
    }
}

static void add_configuration(trace *whole, slice texts)
{
    whole->configuration.count = 0;
    for (slice key, setting_text; slice_split(&texts, '\0', &key) && slice_split(&texts, '\0', &setting_text);) {
        setting added = {trace_name(whole, key), trace_name(whole, setting_text)};
        vec_push(whole->arena, &whole->configuration, added);
    }
}

static void play_chunk(player *state, const chunk *one)
{
    trace *whole = state->trace;
    switch (one->header.type) {
    case CHUNK_NAMES:
        add_names(state, one->header.subject, one->payload);
        break;
    case CHUNK_RECORDS:
        if (!play_records(state, one->header.subject, one->payload))
            trace_note(whole, ANOMALY_BAD_CHUNK);
        break;
    case CHUNK_WORK:
        vec_append(whole->arena, &state->work, one->payload.at, one->payload.length / sizeof(work_record));
        break;
    case CHUNK_DEVICE:
        trace_name_device(whole, (int32_t)(one->header.subject & INT32_MAX), one->payload);
        break;
    case CHUNK_CONFIGURATION:
        add_configuration(whole, one->payload);
        break;
    case CHUNK_NOTE:
        trace_note_at(whole, ANOMALY_RECORDER_NOTE, trace_name(whole, one->payload), 1, -1);
        break;
    default:
        break;
    }
}

static void note_count(trace *whole, anomaly_code code, uint64_t count)
{
    trace_note_at(whole, code, 0, (int64_t)MIN(count, (uint64_t)INT64_MAX), -1);
}

static void adopt_status(player *state)
{
    const capture_status *status = &state->status;
    trace *whole = state->trace;
    bool has_rate = time_in_range(status->first_ns) && time_in_range(status->last_ns) &&
                    status->last_ns > status->first_ns && (int64_t)(status->last_tick - status->first_tick) > 0;
    state->clock = (device_clock){status->first_tick, status->first_ns,
                                  has_rate ? (int64_t)(status->last_tick - status->first_tick) : 1,
                                  has_rate ? status->last_ns - status->first_ns : 1};
    whole->pid = status->pid;
    whole->epoch_ns = time_in_range(status->epoch_offset_ns) ? status->epoch_offset_ns : 0;
    note_count(whole, ANOMALY_LOST_SPANS, status->lost_spans);
    note_count(whole, ANOMALY_LOST_DEVICE_WORK, status->lost_work);
    note_count(whole, ANOMALY_UNMATCHED_END, status->unmatched_ends);
    note_count(whole, ANOMALY_THREAD_EXIT, status->exits_in_spans);
    note_count(whole, ANOMALY_FORK, status->forks);
    note_count(whole, ANOMALY_EARLIER_REQUEST, status->earlier_requests);
    note_count(whole, ANOMALY_CUT_OFF, !status->is_complete);
    if (status->write_error)
        trace_note_at(whole, ANOMALY_WRITE_FAILED,
                      trace_name(whole, slice_of(errno_text((int)(status->write_error & 0xFFF)))), 1, -1);
}

void recording_read(reading *job)
{
    recording_header header = {0};
    source_read(job->input, (char *)&header, sizeof header);
    if (header.version > RECORDING_VERSION)
        fail(FAIL_INPUT, "%s: a recording of format version %" PRIu32 ", and this opledger reads up to %d; upgrade it",
             job->name, header.version, RECORDING_VERSION);
    player state = {.trace = reading_add_trace(job), .scratch = {.arena = job->arena}};
    trace *whole = state.trace;
    whole->module_hint = "put opl_begin(OPL_MODULE, name) around each layer";
    whole->op_hint = "put opl_begin(OPL_OP, name) around each operator";

    arena *file_bytes = arena_child(job->arena);
    chunk_list chunks = read_chunks(job, file_bytes, whole);
    bool has_status = false;
    EACH(one, &chunks) {
        if (one->header.type == CHUNK_STATUS && one->payload.length >= sizeof state.status) {
            memcpy(&state.status, one->payload.at, sizeof state.status);
            has_status = true;
        }
    }
    if (!has_status)
        fail(FAIL_INPUT, "%s: the recording ends, or is damaged, before its first status; record it again", job->name);
    adopt_status(&state);
    EACH(one, &chunks) {
        if (one->follows_damage)
            close_open_spans_at(&state, UNKNOWN);
        play_chunk(&state, one);
    }
    arena_clear(file_bytes);
    close_open_spans_at(&state, time_in_range(state.status.last_ns) ? state.status.last_ns : UNKNOWN);
    play_device_work(&state);
    for (size_t at = 0; at < state.requests.count; at++) {
        whole->requests.at[at].is_done = map_find(&state.done_requests, &state.requests.at[at]) != NONE;
        note_count(whole, ANOMALY_CUT_REQUEST, !whole->requests.at[at].is_done);
    }
}
