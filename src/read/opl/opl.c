/* Plays a recording's chunks into a trace. The last status chunk is read first, because it says how ticks become
 * times. */
#include "base/number.h"
#include "read/opl/chunks.h"
#include "read/opl/traced.h"

bool recording_probe(source *input)
{
    return slice_starts(source_head(input), RECORDING_MAGIC);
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
    case CHUNK_TRACED_CALLS:
    case CHUNK_TRACED_WORK:
    case CHUNK_TRACED_WAITS:
    case CHUNK_TRACED_DEVICE:
    case CHUNK_DROPPED:
        take_traced_chunk(state, &one->header, one->payload);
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

/* `opledger record` names the program, which does not call the recorder itself. */
static void give_hints(trace *whole)
{
    bool is_unmodified = false;
    EACH(each, &whole->configuration)
        is_unmodified |= slice_is(name_slice(whole->names, each->key), "Program");
    whole->module_hint = is_unmodified ? "push an NVTX range `module:PATH` around each module's forward"
                                       : "put opl_begin(OPL_MODULE, name) around each layer";
    whole->op_hint = is_unmodified ? "PyTorch names them under torch.autograd.profiler.emit_nvtx()"
                                   : "put opl_begin(OPL_OP, name) around each operator";
}

/* False if there is no status to read the chunks by. */
static bool play_recording(reading *job, const recording *one, arena *scratch)
{
    player state = {.closed_ns = UNKNOWN, .traced.arena = scratch, .scratch = {.arena = job->arena}};
    EACH(each, &one->chunks) {
        if (each->header.type != CHUNK_STATUS || each->payload.length < sizeof state.status)
            continue;
        memcpy(&state.status, each->payload.at, sizeof state.status);
        if (state.closed_ns == UNKNOWN && state.status.end_epoch != UINT32_MAX && time_in_range(state.status.last_ns))
            state.closed_ns = state.status.last_ns;
        state.trace = state.trace ? state.trace : reading_add_trace(job);
    }
    trace *whole = state.trace;
    if (!whole)
        return false;
    whole->profiler = PROFILER_OPLEDGER;
    trace_note_at(whole, ANOMALY_BAD_CHUNK, 0, one->bad_chunks, one->first_bad_byte);
    adopt_status(&state);
    EACH(each, &one->chunks) {
        if (each->follows_damage)
            close_open_spans_at(&state, UNKNOWN);
        play_chunk(&state, each);
    }
    close_open_spans_at(&state, time_in_range(state.status.last_ns) ? state.status.last_ns : UNKNOWN);
    play_device_work(&state);
    play_traced(&state);
    give_hints(whole);
    for (size_t at = 0; at < state.requests.count; at++) {
        whole->requests.at[at].is_done = map_find(&state.done_requests, &state.requests.at[at]) != NONE;
        note_count(whole, ANOMALY_CUT_REQUEST, !whole->requests.at[at].is_done);
    }
    return true;
}

void recording_read(reading *job)
{
    arena *file_bytes = arena_child(job->arena);
    recording_list recordings = read_recordings(job, file_bytes);
    int64_t unusable = 0;
    EACH(one, &recordings)
        unusable += !play_recording(job, one, file_bytes);
    arena_clear(file_bytes);
    if (!job->traces.count)
        fail(FAIL_INPUT, "%s: the recording ends, or is damaged, before its first status; record it again", job->name);
    trace_note_at(job->traces.at[0], ANOMALY_CUT_OFF, 0, unusable, -1);
    reading_sort_by_pid(job);
}
