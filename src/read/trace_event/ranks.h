/* People merge the files of several ranks into one, to see them side by side in a viewer. Ids and device numbers then
 * collide, so the ranks must be taken apart before anything is linked.
 *
 * While scanning, we note only where the rank's label or the host process changes. An ordinary file has one such
 * stretch and pays nothing more. A merged one is copied once, row by row. */
#ifndef OPL_READ_TRACE_EVENT_RANKS_H
#define OPL_READ_TRACE_EVENT_RANKS_H

#include "read/trace_event/dialect.h"
#include "semantics/rank_label.h"

/* The lists of an event_set that records add to. */
typedef enum {
    ROWS_SPANS,
    ROWS_FRAMES,
    ROWS_OVERHEADS,
    ROWS_EVENTS,
    ROWS_ARROWS,
    ROWS_WAITS,
    ROWS_ALLOCATIONS,
    ROWS_SAMPLES,
    ROWS_LOOSE,
    ROW_LISTS,
} row_list;

/* A rank_label, as a key that can be compared byte by byte. */
typedef struct {
    int64_t number;
    name_id text;
    uint32_t kind;
} label_key;

/* A run of records that lasts until the next stretch. A record with no label or no host process continues the last. */
typedef struct {
    label_key label;  /* Its kind is LABEL_NONE before the first. */
    int64_t host_pid; /* UNKNOWN before the first. */
    uint32_t first_row[ROW_LISTS];
} stretch;

typedef VEC(stretch) stretch_list;
typedef VEC(event_set) event_set_list;

void count_rows(const event_set *set, uint32_t counts[ROW_LISTS]);

/* Each starts a stretch in the batch if it must. The first also takes the label off batch->pid. */
void follow_rank_label(event_batch *batch, const json_record *record);
void follow_host_process(event_batch *batch, int64_t pid);

/* Adds a batch's stretch to the file's, which had `rows_before` until that batch. */
void append_stretch(arena *owner, stretch_list *to, stretch added, const uint32_t rows_before[ROW_LISTS]);

/* Who gets each row of a file. The ranks are numbered from 0, in the order in which they are to be listed. */
typedef struct {
    uint32_t rank_count;
    int64_t *stated_ranks; /* For each, the number that the file gives it, or UNKNOWN. */
    uint32_t *owners[ROW_LISTS];
} division;

/* Gives every row to the owner of its stretch. The caller then sets `stated_ranks`. */
division divide_by_stretch(arena *owner, const event_set *file, const stretch_list *stretches, const uint32_t *owners,
                           uint32_t rank_count);

/* These two decide. A `rank_count` of 0 means that the file shows no ranks in that way. */
division divide_by_label(arena *owner, const event_set *file, const stretch_list *stretches);
division divide_by_process(arena *owner, const event_set *file, const stretch_list *stretches);

/* Replaces the job's one trace with one for each rank. */
event_set_list split_ranks(reading *job, event_set *file, const division *ranks);

#endif
