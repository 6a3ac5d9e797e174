/* Notes where the rank's label or the host process changes in a file; see ranks.h. */
#include <assert.h>

#include "read/trace_event/batch.h"

void count_rows(const event_set *set, uint32_t counts[ROW_LISTS])
{
    const trace *rows = set->trace;
    const size_t sizes[ROW_LISTS] = {[ROWS_SPANS] = rows->spans.count,
                                     [ROWS_FRAMES] = rows->frames.count,
                                     [ROWS_OVERHEADS] = rows->overheads.count,
                                     [ROWS_EVENTS] = rows->events.count,
                                     [ROWS_ARROWS] = rows->arrows.count,
                                     [ROWS_WAITS] = rows->waits.count,
                                     [ROWS_ALLOCATIONS] = rows->allocations.count,
                                     [ROWS_SAMPLES] = rows->samples.count,
                                     [ROWS_LOOSE] = set->loose.count};
    for (row_list list = 0; list < ROW_LISTS; list++)
        counts[list] = (uint32_t)sizes[list];
}

static stretch last_stretch(const stretch_list *stretches)
{
    return stretches->count ? vec_last(stretches) : (stretch){.host_pid = UNKNOWN};
}

static void push_if_changed(arena *owner, stretch_list *stretches, const stretch *next)
{
    stretch last = last_stretch(stretches);
    if (next->host_pid != last.host_pid || memcmp(&next->label, &last.label, sizeof last.label) != 0)
        vec_push(owner, stretches, *next);
}

void follow_rank_label(event_batch *batch, const json_record *record)
{
    trace *rows = batch->set.trace;
    rank_label label = rank_label_of(batch->pid);
    batch->pid = label.pid;
    int64_t rank = record_integer_or(record, ARG_RANK, -1);
    if (label.kind <= LABEL_PREFIX && rank >= 0 && rank <= INT32_MAX)
        label = (rank_label){.kind = LABEL_RANK, .number = rank};
    if (label.kind == LABEL_NONE)
        return;
    batch->signs.labelled_records++;
    stretch next = last_stretch(&batch->stretches);
    next.label = (label_key){label.number, label.text.length ? names_add(rows->names, label.text) : 0, label.kind};
    count_rows(&batch->set, next.first_row);
    push_if_changed(rows->arena, &batch->stretches, &next);
}

void follow_host_process(event_batch *batch, int64_t pid)
{
    stretch next = last_stretch(&batch->stretches);
    next.host_pid = pid;
    count_rows(&batch->set, next.first_row);
    push_if_changed(batch->set.trace->arena, &batch->stretches, &next);
}

void append_stretch(arena *owner, stretch_list *to, stretch added, const uint32_t rows_before[ROW_LISTS])
{
    stretch last = last_stretch(to);
    added.label = added.label.kind == LABEL_NONE ? last.label : added.label;
    added.host_pid = added.host_pid == UNKNOWN ? last.host_pid : added.host_pid;
    for (row_list list = 0; list < ROW_LISTS; list++)
        added.first_row[list] += rows_before[list];
    push_if_changed(owner, to, &added);
}

division divide_by_stretch(arena *owner, const event_set *file, const stretch_list *stretches, const uint32_t *owners,
                           uint32_t rank_count)
{
    division made = {.rank_count = rank_count, .stated_ranks = NEW_ARRAY(owner, int64_t, rank_count)};
    uint32_t counts[ROW_LISTS];
    count_rows(file, counts);
    for (row_list list = 0; list < ROW_LISTS; list++) {
        made.owners[list] = NEW_ARRAY(owner, uint32_t, counts[list]);
        /* Rows before the first stretch go with it. */
        for (uint32_t at = 0, row = 0; at < stretches->count; at++) {
            uint32_t end = at + 1 < stretches->count ? stretches->at[at + 1].first_row[list] : counts[list];
            assert(row <= end && end <= counts[list] && owners[at] < rank_count);
            while (row < end)
                made.owners[list][row++] = owners[at];
        }
    }
    return made;
}
