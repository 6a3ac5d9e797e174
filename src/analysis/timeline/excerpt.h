/* An excerpt is what a timeline keeps of one process once its trace is freed: the events of a few steps, laid out in
 * tracks and rows. Which steps and ranks will be drawn is known only when all files are read, so each process keeps
 * those that are likely to be wanted, and timeline.h chooses among them. */
#ifndef OPL_ANALYSIS_TIMELINE_EXCERPT_H
#define OPL_ANALYSIS_TIMELINE_EXCERPT_H

#include "query/selection.h"

typedef enum {
    SHAPE_COMPUTE, /* The first three are the kinds of device event. */
    SHAPE_COMM,
    SHAPE_COPY,
    SHAPE_IDLE,
    SHAPE_RANGE,
    SHAPE_MODULE,
    SHAPE_OP,
    SHAPE_CALL,
    SHAPE_SOURCE,
    SHAPE_COUNT
} bar_shape;

/* What a bar is. It repeats from layer to layer, which is why the owner is kept apart. */
typedef struct {
    name_id name; /* Of idle time: the detail of its cause, or 0. */
    name_id op;   /* Of idle time: what held the host up. */
    name_id shapes;
    name_id remark;         /* A kernel's grid, a copy's size, or the cause of idle time. */
    name_id launch;         /* The call that launched a device event, or 0. */
    uint32_t launch_thread; /* That call's row of the trace's threads. */
    uint8_t shape;
    uint8_t detail; /* Of idle time, or of the idle time that such a span would cause. */
    uint8_t is_short_gap, unused;
} bar_subject;

typedef struct {
    name_id module, source, library_source;
    uint32_t phase;
} bar_owner;

/* One event, or several neighbours that were merged. Those have the subject and owner of the longest. */
typedef struct {
    int64_t start_ns, end_ns;
    union {
        int64_t lead_ns; /* Of one launched event: from its launch's start to its own. */
        int64_t busy_ns; /* Of merged ones: their durations. */
    };
    float longest_ns;
    uint32_t subject, owner;
    uint32_t count : 31;
    uint32_t is_aside : 1; /* It belongs to another step, or is not selected. */
} bar;

typedef VEC(bar) bar_row; /* Both starts and ends rise. */

typedef enum {
    TRACK_STREAM,
    TRACK_IDLE,
    TRACK_THREAD,
    TRACK_SOURCES,   /* The function of the user's own code that a thread is in at each moment. */
    TRACK_PATH,      /* The stretches of a thread that lie on the critical path. */
    TRACK_TRANSFERS, /* The same for a stream's collectives, of which the wait for other ranks is no part. */
    TRACK_TYPE_COUNT
} track_type;

/* The bars of these have only their times, and are drawn around those of another track. */
static inline bool is_outline(track_type type)
{
    return type == TRACK_PATH || type == TRACK_TRANSFERS;
}

typedef struct {
    int64_t id;     /* The stream's or the thread's. */
    int32_t device; /* A thread has -1 less its row of the trace's threads, as a graph's lane does. */
    uint32_t type;
} track_key;

typedef struct {
    track_key key;
    VEC(bar_row) rows; /* A bar lies in the first row that has room, so spans that nest lie one under another. */
    size_t events;
} bar_track;

typedef struct {
    int64_t number; /* UNKNOWN for a capture without steps, which is kept whole. */
    step_kind kind;
    int64_t time_ns;          /* As `steps` gives it. */
    int64_t start_ns, end_ns; /* Its range, and all the device time that counts in it. */
    int64_t grain_ns;         /* Neighbours that together last no longer than this were merged; or 0. */
    size_t bars, left_out;    /* The latter are events in the rows and tracks for which there was no room. */
    MAP(bar_track) tracks;
} step_excerpt;

typedef struct {
    const digest *digest; /* The run's. It is only compared, since a second reading may have replaced it. */
    names *names;
    MAP(bar_subject) subjects;
    MAP(bar_owner) owners;
    VEC(step_excerpt) steps;
} excerpt;

typedef struct {
    selection chosen;
    size_t files;
    struct file_excerpts {
        arena *arena;
        VEC(excerpt) processes;
    } * of_files;
} excerpts;

/* excerpts.c */

excerpts *excerpts_new(arena *owner, const selection *chosen, size_t files);

/* The pipeline's onlooker; the context is the `excerpts`. Threads may call it side by side for different files. */
void keep_excerpts(void *context, size_t file, size_t count, const ledger *const *ledgers,
                   const lone_digest *const *reduced, digest *const *adopted);

/* cutting.c */

/* Fills the steps of `out`, which have their numbers. `step_rows` has the row of the links' steps for each, or NONE for
 * the whole capture. It takes a few passes over the trace. */
void cut_excerpt(excerpt *out, arena *owner, const ledger *ledger, const selection *chosen, const uint32_t *step_rows,
                 size_t most_bars);

/* bars.c */

/* Bars come to a track by start, the longer first. */
void add_bar(step_excerpt *to, arena *owner, track_key key, bar added);

/* Merges ever longer bars until no more than so many are left, or each row has been merged as far as it can be. */
void merge_bars(step_excerpt *step, size_t most_bars);

#endif
