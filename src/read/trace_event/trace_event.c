/* Reads a file of trace events: scans it in batches, settles its dialect, and has that finish each rank. */
#include "base/huge_pages.h"
#include "io/json_stream.h"
#include "read/json_repairs.h"
#include "read/trace_event/batch.h"
#include "read/trace_event/other_tools.h"

typedef struct {
    const dialect *const *dialects;
    arena *scratch; /* Cleared once the ranks are apart. */
    event_set set;
    file_signs signs;
    stretch_list stretches;
    edge_list edges;
    pthread_rwlock_t growth; /* See part_admit(). */
} event_file;

bool trace_event_probe(source *input)
{
    slice head = source_text_head(input);
    return slice_starts(head, "{") || slice_starts(head, "[");
}

static void *new_batch(void *context, arena *owner)
{
    const event_file *file = context;
    event_batch *batch = NEW(owner, event_batch);
    *batch = (event_batch){.dialects = file->dialects,
                           .edges = {.texts = {.arena = owner}},
                           .scratch = {.arena = owner},
                           .formatted = {.arena = owner},
                           .last_thread = NONE,
                           .argument_texts = names_new(owner)};
    part_init(&batch->part, owner, file->set.trace->needs);
    batch->set.trace = batch->part.rows;
    return batch;
}

static void drop_batch(void *dropped)
{
    event_batch *batch = dropped;
    part_discard(&batch->part);
    batch->set.loose.count = batch->set.external_ids.count = 0;
    batch->stretches.count = batch->edges.count = batch->edges.texts.count = 0;
    batch->signs = (file_signs){0};
    batch->last_thread = NONE;
}

static void prepare_batch(void *scanned)
{
    part_prepare(&((event_batch *)scanned)->part);
}

static void keep_batch(void *context, void *kept)
{
    event_file *file = context;
    event_batch *batch = kept;
    trace *whole = file->set.trace;
    uint32_t rows_before[ROW_LISTS];
    count_rows(&file->set, rows_before);
    part_admit(&batch->part, whole, &file->growth);
    EACH(each, &batch->set.loose) {
        each->name = part_moved_name(&batch->part, whole, each->name);
        each->task_type = part_moved_name(&batch->part, whole, each->task_type);
    }
    vec_append(whole->arena, &file->set.loose, batch->set.loose.at, batch->set.loose.count);
    if (batch->set.external_ids.count) {
        size_t added = rows_before[ROWS_SPANS] + batch->set.external_ids.count - file->set.external_ids.count;
        vec_reserve_huge(whole->arena, &file->set.external_ids, added);
        vec_extend(whole->arena, &file->set.external_ids, rows_before[ROWS_SPANS]);
        vec_append(whole->arena, &file->set.external_ids, batch->set.external_ids.at, batch->set.external_ids.count);
    }
    EACH(each, &batch->stretches) {
        each->label.text = part_moved_name(&batch->part, whole, each->label.text);
        append_stretch(file->scratch, &file->stretches, *each, rows_before);
    }
    append_edges(&file->edges, &batch->edges);
    file->signs.records += batch->signs.records;
    file->signs.intervals += batch->signs.intervals;
    file->signs.labelled_records += batch->signs.labelled_records;
    file->signs.proved_dialects |= batch->signs.proved_dialects;
    file->signs.has_pytorch_events |= batch->signs.has_pytorch_events;
}

static void finish_batch(void *context, void *kept)
{
    event_file *file = context;
    event_batch *batch = kept;
    part_finish(&batch->part, file->set.trace, &file->growth);
    drop_batch(batch);
}

static void take_member(void *context, slice key, json_token member)
{
    event_file *file = context;
    for (unsigned at = 0; file->dialects[at]; at++)
        if (file->dialects[at]->take_member &&
            file->dialects[at]->take_member(file->set.trace, key, member) == TAKEN_AS_PROOF)
            file->signs.proved_dialects |= 1u << at;
}

static void scan_file(reading *job, event_file *file)
{
    json_consumer consumer = {.schema = event_schema,
                              .array_key = "traceEvents",
                              .new_batch = new_batch,
                              .on_record = take_record,
                              .keep_batch = keep_batch,
                              .drop_batch = drop_batch,
                              .on_member = take_member,
                              .prepare_batch = prepare_batch,
                              .finish_batch = finish_batch};
    json_outcome outcome = json_stream(job->arena, job->input, job->threads, &consumer, file);
    if (!outcome.found_array && outcome.repairs.kinds[JSON_CUT_OFF].count)
        fail(FAIL_INPUT, "%s: the JSON ends before any trace event; copy or record the file again", job->input->path);
    if (!outcome.found_array || (outcome.is_bare_array && !file->signs.records))
        reading_not_a_trace(job, "the JSON has no trace events; give the file that export_chrome_trace() wrote");
    for (json_repair kind = 0; kind < JSON_REPAIR_KINDS; kind++)
        note_json_repair(file->set.trace, kind, outcome.repairs.kinds[kind].count,
                         outcome.repairs.kinds[kind].first_byte);
    if (file->edges.count) {
        event_batch *batch = new_batch(file, file->scratch);
        read_pairs(&file->edges, batch);
        keep_batch(file, batch);
        finish_batch(file, batch);
    }
}

/* NULL if the file is in none. */
static const dialect *dialect_of(const event_file *file)
{
    /* A capture in which nothing happened is PyTorch's as far as anyone can tell. */
    bool is_from_pytorch = file->signs.has_pytorch_events || !file->signs.records;
    for (unsigned at = 0; file->dialects[at]; at++) {
        const dialect *each = file->dialects[at];
        if (file->signs.proved_dialects >> at & 1 || (each->recognise && each->recognise(&file->set, is_from_pytorch)))
            return each;
    }
    return NULL;
}

static event_set_list find_ranks(reading *job, event_file *file)
{
    /* A merge labels nearly every record. An op with an argument of its own that is called "rank" does not. */
    bool is_labelled = file->signs.labelled_records > file->signs.intervals / 2;
    division ranks = is_labelled ? divide_by_label(file->scratch, &file->set, &file->stretches) : (division){0};
    if (ranks.rank_count == 1 && file->set.trace->rank == UNKNOWN)
        file->set.trace->rank = ranks.stated_ranks[0];
    if (ranks.rank_count < 2)
        ranks = divide_by_process(file->scratch, &file->set, &file->stretches);
    if (ranks.rank_count > 1)
        return split_ranks(job, &file->set, &ranks);
    event_set_list alone = {0};
    vec_push(job->arena, &alone, file->set);
    return alone;
}

void note_unused_intervals(const event_set *rank, size_t used)
{
    size_t intervals = 0;
    EACH(each, &rank->loose)
        intervals += each->kind == LOOSE_INTERVAL;
    if (intervals > used)
        trace_note_at(rank->trace, ANOMALY_UNKNOWN_CATEGORY, trace_name(rank->trace, slice_of(NO_CATEGORY)),
                      (int64_t)(intervals - used), -1);
}

void trace_event_read(reading *job, const dialect *const *dialects)
{
    slice head = source_head(job->input);
    event_file file = {.dialects = dialects,
                       .scratch = arena_child(job->arena),
                       .set = {.trace = reading_add_trace(job)},
                       .growth = PTHREAD_RWLOCK_INITIALIZER};
    file.edges.texts.arena = file.scratch;
    scan_file(job, &file);
    const dialect *spoken = dialect_of(&file);
    if (!spoken)
        refuse_other_tool(job, head, file.set.trace);
    event_set_list ranks = find_ranks(job, &file);
    arena_clear(file.scratch);
    EACH(rank, &ranks) {
        spoken->finish(job, rank);
        place_counters(rank->trace);
        vec_free(job->arena, &rank->loose);
        vec_free(job->arena, &rank->external_ids);
    }
}
