/* Pairs begin and end records with one stack for each thread. It costs one sort of those records, or two if the file
 * has them out of order. */
#include "base/sort.h"
#include "read/trace_event/batch.h"

/* An end record that bears a name closes the innermost open interval of that name, since kernels of one stream can
 * overlap. The search stops at this depth, so that a file of unmatched names costs no more than any other. */
enum { DEEPEST_SEARCH = 64 };

static uint32_t hash_of(slice bytes)
{
    return bytes.length ? hash_bytes(bytes.at, bytes.length) : 0;
}

void add_edge(event_batch *batch, const json_record *record, bool is_end)
{
    edge_list *edges = &batch->edges;
    uint32_t process = hash_of(field_slice(record, FIELD_PID)) ^ 31 * hash_of(field_slice(record, ARG_RANK));
    edge added = {.thread = (uint64_t)process << 32 | hash_of(field_slice(record, FIELD_TID)),
                  .text_at = edges->texts.count,
                  .name = hash_of(field_slice(record, FIELD_NAME)),
                  .is_end = is_end};
    if (!field_ns(record, FIELD_TS, &added.time_ns)) {
        trace_note(batch->set.trace, ANOMALY_SKIPPED_EVENT);
        return;
    }
    text_add_slice(&edges->texts, slice_between(record->start, record->end));
    vec_push(edges->texts.arena, edges, added);
}

void append_edges(edge_list *to, const edge_list *more)
{
    EACH(each, more) {
        vec_push(to->texts.arena, to, *each);
        vec_last(to).text_at += to->texts.count;
    }
    text_add_slice(&to->texts, text_slice(&more->texts));
}

static bool before_in_file(const void *context, uint32_t a, uint32_t b)
{
    const edge *edges = context;
    return edges[a].thread < edges[b].thread;
}

static bool before_in_time(const void *context, uint32_t a, uint32_t b)
{
    const edge *edges = context;
    return edges[a].thread != edges[b].thread ? edges[a].thread < edges[b].thread : edges[a].time_ns < edges[b].time_ns;
}

typedef struct {
    uint32_t *end_of; /* For each begin record, its end record or NONE. */
    size_t lone_ends, reversed;
} pairing;

static size_t depth_closed_by(const edge_list *edges, const u32_vec *open, const edge *end)
{
    for (size_t depth = open->count; end->name && depth && open->count - depth < DEEPEST_SEARCH; depth--)
        if (edges->at[open->at[depth - 1]].name == end->name)
            return depth - 1;
    return open->count - 1;
}

static pairing pair_edges(const edge_list *edges, row_before before)
{
    arena *owner = edges->texts.arena;
    const uint32_t *order = sorted_rows(owner, edges->count, before, edges->at);
    pairing found = {.end_of = NEW_ARRAY(owner, uint32_t, edges->count)};
    u32_vec open = {0};
    for (size_t position = 0; position < edges->count; position++) {
        const edge *each = &edges->at[order[position]];
        if (position && each->thread != edges->at[order[position - 1]].thread)
            open.count = 0;
        found.end_of[order[position]] = NONE;
        if (!each->is_end) {
            vec_push(owner, &open, order[position]);
        } else if (!open.count) {
            found.lone_ends++;
        } else {
            uint32_t *closed = &open.at[depth_closed_by(edges, &open, each)];
            found.end_of[*closed] = order[position];
            found.reversed += each->time_ns < edges->at[*closed].time_ns;
            memmove(closed, closed + 1, (size_t)(open.at + --open.count - closed) * sizeof *closed);
        }
    }
    return found;
}

static const json_record *scan_edge(json_scanner *scanner, const edge_list *edges, size_t at)
{
    size_t end = at + 1 < edges->count ? edges->at[at + 1].text_at : edges->texts.count;
    json_cursor cursor = {.at = edges->texts.at + edges->at[at].text_at, .end = edges->texts.at + end};
    json_scan_carefully(scanner, &cursor);
    return &scanner->record;
}

void read_pairs(edge_list *edges, event_batch *batch)
{
    arena *owner = edges->texts.arena;
    /* The file's order settles which of two edges at one instant came first. It is given up only if it makes no sense.
     */
    pairing pairs = pair_edges(edges, before_in_file);
    if (pairs.lone_ends || pairs.reversed) {
        pairing by_time = pair_edges(edges, before_in_time);
        pairs = by_time.lone_ends <= pairs.lone_ends + pairs.reversed ? by_time : pairs;
    }
    trace_note_at(batch->set.trace, ANOMALY_UNPAIRED_EDGE, 0, (int64_t)pairs.lone_ends, -1);

    vec_reserve(owner, &edges->texts, JSON_PADDING);
    memset(edges->texts.at + edges->texts.count, 0, JSON_PADDING);
    json_scanner *begins = json_scanner_new(owner, &event_schema, NULL, NULL);
    json_scanner *ends = json_scanner_new(owner, &event_schema, NULL, NULL);
    for (size_t at = 0; at < edges->count; at++) {
        if (edges->at[at].is_end)
            continue;
        scan_edge(begins, edges, at);
        int64_t end_ns = UNKNOWN;
        if (pairs.end_of[at] != NONE) {
            /* The format lets either record carry the arguments. */
            const json_record *end = scan_edge(ends, edges, pairs.end_of[at]);
            for (unsigned field = 0; field < FIELD_COUNT; field++)
                if (record_has(end, field) && !record_has(&begins->record, field))
                    begins->record.fields[field] = end->fields[field];
            begins->record.present |= end->present;
            end_ns = edges->at[pairs.end_of[at]].time_ns;
        }
        batch->paired_end_ns = &end_ns;
        take_record(batch, &begins->record);
        batch->paired_end_ns = NULL;
    }
}
