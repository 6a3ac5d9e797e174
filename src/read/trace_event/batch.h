/* What one thread keeps while it turns a block of records into rows, and what a dialect may do with a record. These
 * run for every record of a file, so the meaning of a name is worked out once and kept by its id. */
#ifndef OPL_READ_TRACE_EVENT_BATCH_H
#define OPL_READ_TRACE_EVENT_BATCH_H

#include "read/trace_event/dialect.h"
#include "read/trace_event/pairs.h"
#include "read/trace_event/ranks.h"
#include "trace/part.h"

typedef struct {
    name_id as_frame_plus_one;
    bool is_op_known, is_range, has_cost, looks_up_tokens, is_collective;
    uint32_t for_dialect; /* Whatever the dialect keeps about a device event of this name; 0 at first. */
} name_meaning;

/* What a file shows about who wrote it. */
typedef struct {
    size_t records; /* Those that have a "ph" of one letter. */
    size_t intervals;
    size_t labelled_records;  /* Those that name a rank. */
    unsigned proved_dialects; /* A bit for each, by its place in the list. */
    bool has_pytorch_events;
} file_signs;

struct event_batch {
    const dialect *const *dialects;
    trace_part part;
    event_set set; /* Its trace is the part's. */
    file_signs signs;
    stretch_list stretches;
    edge_list edges;

    slice pid;                    /* Of the record in hand, without a rank's label. */
    const int64_t *paired_end_ns; /* Where the record in hand ends, if it is a begin record; else NULL. */

    text scratch, formatted;
    VEC(name_meaning) meanings;
    thread_key last_thread_key;
    uint32_t last_thread;
    names *argument_texts; /* An op's arguments as they stand in the file, */
    u32_vec argument_sets; /* and the attributes that each became. */
};

static inline name_id field_name(event_batch *batch, const json_record *record, event_field field)
{
    return names_add(batch->set.trace->names, json_text(record_get(record, field), &batch->scratch));
}

static inline name_meaning *name_meaning_of(event_batch *batch, name_id name)
{
    vec_extend(batch->set.trace->arena, &batch->meanings, (size_t)name + 1);
    return &batch->meanings.at[name];
}

/* False, with the record counted as skipped, if it has no usable times. */
static inline bool interval_times(event_batch *batch, const json_record *record, int64_t *start_ns, int64_t *end_ns)
{
    int64_t duration_ns = 0;
    if (!field_ns(record, FIELD_TS, start_ns) ||
        (!batch->paired_end_ns && !field_ns(record, FIELD_DUR, &duration_ns))) {
        trace_note(batch->set.trace, ANOMALY_SKIPPED_EVENT);
        return false;
    }
    *end_ns = batch->paired_end_ns ? *batch->paired_end_ns : add_capped(*start_ns, duration_ns);
    return true;
}

/* The handler of the JSON scanner. Its context is the batch. */
void take_record(void *context, const json_record *record);

/* Returns the new loose event, for the dialect to complete, or NULL if the record was skipped. */
loose_event *add_loose_event(event_batch *batch, const json_record *record, loose_kind kind);

/* `kind` is SPAN_OP, SPAN_RANGE, SPAN_FRAME or SPAN_CALL; the name can still make an op a range, or a frame a module.
 * Only a call has a `correlation`. */
void add_host_span(event_batch *batch, const json_record *record, span_kind kind, link_id correlation);

/* These take what PyTorch writes in every dialect, and return false for anything else. */
bool take_pytorch_interval(event_batch *batch, const json_record *record, slice category);
bool take_pytorch_flow(event_batch *batch, const json_record *record, slice category, bool is_end);
bool take_pytorch_instant(event_batch *batch, const json_record *record);

/* The shapes and values of an op's arguments, as a row of attributes. */
uint32_t argument_attributes(event_batch *batch, const json_record *record);

/* A row of attributes with those of `base`, and what the record says of a collective. */
uint32_t collective_attributes(event_batch *batch, const json_record *record, uint32_t base);
uint32_t geometry_attributes(event_batch *batch, const json_record *record, uint32_t base);

/* The same for the op, module, phase and class that our own export states for a device event. */
uint32_t owner_attributes(event_batch *batch, const json_record *record, uint32_t base);

void add_counters(event_batch *batch, const json_record *record);

/* Gives each counter its device, once the devices are known. */
void place_counters(trace *whole);

#endif
