/* What each synchronising call waited for, from the tables of synchronisations and of CUDA events.
 *
 * A row's own `syncType` is not used: exporters number it in different ways, and a mere query gets a row too. The call
 * with the row's correlation id says what it was. A wait for an event means that event's latest recording, and
 * correlation ids rise with each call of a process, so sorting by event and id puts each wait after its recording. */
#include "base/sort.h"
#include "read/nsys/export.h"
#include "semantics/runtime_call.h"

typedef struct {
    trace *process;
    int64_t correlation;
} call_key;

/* A recording of a CUDA event, or a wait for one. */
typedef struct {
    trace *process;
    int64_t event, correlation, stream;
    uint32_t wait; /* A row of the process's waits, or NONE for a recording. */
} event_use;

typedef struct {
    nsys_export *file;
    MAP(struct {
        call_key key;
        wait_kind kind;
    }) waiting_calls;
    VEC(event_use) uses;
} wait_reader;

static bool wait_kind_of(call_kind call, wait_kind *kind)
{
    *kind = call == CALL_STREAM_WAITS_FOR_EVENT  ? WAIT_STREAM_FOR_EVENT
            : call == CALL_HOST_WAITS_FOR_EVENT  ? WAIT_HOST_FOR_EVENT
            : call == CALL_HOST_WAITS_FOR_STREAM ? WAIT_HOST_FOR_STREAM
                                                 : WAIT_HOST_FOR_DEVICE;
    return call == CALL_STREAM_WAITS_FOR_EVENT || call_is_host_wait(call);
}

static void find_waiting_calls(wait_reader *reader)
{
    const reading *job = reader->file->job;
    VEC(uint8_t) kinds_plus_one = {0};
    EACH(process, &job->traces)
        EACH(call, &(*process)->spans) {
            if (call->kind != SPAN_CALL || !call->correlation)
                continue;
            vec_extend(job->arena, &kinds_plus_one, (size_t)call->name + 1);
            uint8_t *known = &kinds_plus_one.at[call->name];
            *known = *known ? *known : 1 + call_kind_of(name_slice((*process)->names, call->name));
            call_key key = {*process, trace_link_number(*process, call->correlation)};
            wait_kind kind;
            if (wait_kind_of(*known - 1, &kind))
                map_row(job->arena, &reader->waiting_calls, &key)->kind = kind;
        }
}

/* Both tables write the largest 32-bit number for "none". */
static int64_t id_or_unknown(database_row row, int at)
{
    int64_t id = row_integer(row, at, UNKNOWN);
    return id == UINT32_MAX ? UNKNOWN : id;
}

#define USE_COLUMNS "globalPid,eventId,correlationId,streamId"

static event_use use_in(wait_reader *reader, database_row row)
{
    return (event_use){nsys_process_of(reader->file, row_integer(row, 0, UNKNOWN)), id_or_unknown(row, 1),
                       row_integer(row, 2, 0), id_or_unknown(row, 3), NONE};
}

static void take_recording(void *context, database_row row)
{
    wait_reader *reader = context;
    event_use use = use_in(reader, row);
    if (use.event != UNKNOWN && use.correlation)
        vec_push(use.process->arena, &reader->uses, use);
}

static void take_synchronisation(void *context, database_row row)
{
    wait_reader *reader = context;
    event_use use = use_in(reader, row);
    uint32_t call = map_find(&reader->waiting_calls, &((call_key){use.process, use.correlation}));
    if (call == NONE)
        return;
    wait_kind kind = reader->waiting_calls.at[call].kind;
    stated_wait added = {.stream = kind == WAIT_STREAM_FOR_EVENT || kind == WAIT_HOST_FOR_STREAM ? use.stream : UNKNOWN,
                         .event_stream = UNKNOWN,
                         .call = trace_link(use.process, use.correlation),
                         .device = nsys_physical_gpu(reader->file, use.process, row_integer(row, 4, 0)),
                         .kind = kind};
    use.wait = (uint32_t)use.process->waits.count;
    vec_push(use.process->arena, &use.process->waits, added);
    if (use.event != UNKNOWN && (kind == WAIT_STREAM_FOR_EVENT || kind == WAIT_HOST_FOR_EVENT))
        vec_push(use.process->arena, &reader->uses, use);
}

static int compare_uses(const void *a, const void *b, const void *context)
{
    (void)context;
    const event_use *x = a, *y = b;
    if (x->process != y->process)
        return COMPARE((uintptr_t)x->process, (uintptr_t)y->process);
    return x->event != y->event ? COMPARE(x->event, y->event) : COMPARE(x->correlation, y->correlation);
}

void nsys_read_waits(nsys_export *file)
{
    wait_reader reader = {.file = file};
    find_waiting_calls(&reader);
    if (!reader.waiting_calls.count)
        return;
    database_scan(file->database, "CUPTI_ACTIVITY_KIND_CUDA_EVENT", USE_COLUMNS, take_recording, &reader);
    database_scan(file->database, "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", USE_COLUMNS ",deviceId", take_synchronisation,
                  &reader);
    vec_sort(file->job->arena, &reader.uses, compare_uses, NULL);
    const event_use *recording = NULL;
    EACH(use, &reader.uses) {
        if (use->wait == NONE) {
            recording = use;
        } else if (recording && recording->process == use->process && recording->event == use->event) {
            stated_wait *wait = &use->process->waits.at[use->wait];
            wait->event_stream = recording->stream;
            wait->event_call = trace_link(use->process, recording->correlation);
        }
    }
}
